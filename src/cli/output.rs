//! Writing to the terminal.

use std::io::{self, Write};

use anyhow::{Context, Result};
use serde_json::Value;

/// Prints `value` as one line of JSON if `json` is set, and otherwise `text`.
pub fn report(json: bool, value: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> Result<()> {
    let line = if json { value().to_string() } else { sanitise(text().trim_end()) };
    print(&(line + "\n"))
}

/// Prints data for another program, as it is.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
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
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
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
