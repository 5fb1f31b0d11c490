//! Writing to the terminal.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use serde::Serialize;

/// Prints `value` as one line of JSON if `json` is set, and otherwise `text`.
pub fn report<Json: Serialize>(
    json: bool,
    value: impl FnOnce() -> Json,
    text: impl FnOnce() -> String,
) -> Result<()> {
    if !json {
        return print(&(sanitise(text().trim_end()) + "\n"));
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer(&mut out, &value()).map_err(io::Error::from);
    printed(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// Prints data for another program, as it is.
pub fn print(text: &str) -> Result<()> {
    printed(io::stdout().write_all(text.as_bytes()))
}

fn printed(written: io::Result<()>) -> Result<()> {
    match written {
        // A closed pipe, as from `head`, must not stop the result files that are still to be written.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints a line to standard error. If that fails, there is nowhere to say so.
pub fn note(text: &str) {
    writeln!(io::stderr(), "{}", sanitise(text)).ok();
}

/// Replaces control characters, so that a name from a file cannot send escape sequences to the terminal.
pub fn sanitise(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// Lays rows out under headings. A heading that starts with `>` has its column right-aligned.
pub fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    table_of_lists(&headings, rows.into_iter().map(Vec::from))
}

/// Like [`table`], for columns that are chosen as the program runs. Each row has a cell for each heading.
pub fn table_of_lists(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let titles = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let rows: Vec<Vec<String>> = [titles].into_iter().chain(rows).collect();
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..headings.len()).map(width_of));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(headings).map(|((cell, &width), heading)| {
            if heading.starts_with('>') { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A count with its noun: "1 file", "2 files", "2 searches".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// Numbers with commas between them.
pub fn list(numbers: &[impl ToString]) -> String {
    numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}
