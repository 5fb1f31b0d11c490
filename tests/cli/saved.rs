//! Workunits and results that have been through an editor or another system.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::support::{Folder, with_field};

fn forms(clean: &str) -> Vec<Vec<u8>> {
    let mut gzipped = GzEncoder::new(Vec::new(), Compression::fast());
    gzipped.write_all(clean.as_bytes()).unwrap();
    let (markup, data) = clean.split_at(clean.find("<data ").unwrap_or(clean.len()));
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\t"),
        clean.replace('\n', "\n    "),
        clean.replace("</data>", "    </data>").trim_end().to_owned(),
        markup.lines().map(str::trim).collect::<String>() + data,
        format!("\u{feff}<?xml version=\"1.0\"?>\n<!-- <data here> <workunit_header> -->\n{clean}"),
        clean.replace("<nsamples>", "# a remark\n<nsamples>\n ").replace("</base>", " <!-- Hz --> </base>"),
        clean.replace("<peak_power>", "<peak_power> +"),
        clean.replace("\"x-setiathome\"", "x-setiathome").replace("\"x-csv\"", "x-csv"),
        clean.replace("\"x-setiathome\"", "'x-setiathome'").replace("\"x-csv\"", "'x-csv'"),
    ];
    // The last three edits each apply to only some files, but the others must change every file.
    assert!(texts[..8].iter().all(|text| text != clean));
    texts.into_iter().map(Vec::from).chain([gzipped.finish().unwrap()]).collect()
}

#[test]
fn a_workunit_gives_the_same_bytes() {
    let folder = Folder::with(&["quiet"]);
    for (number, form) in forms(&folder.read("quiet.wu")).into_iter().enumerate() {
        folder.write("säved", form);
        folder.run("inspect säved").exits(0).prints("65536 of 2 bits");
        folder.run("run säved --backend cpu").exits(0);
        assert_eq!(folder.read("säved.result"), folder.read("quiet.expected"), "form {number}");
    }
}

#[test]
fn a_result_gives_the_same_signals() {
    let folder = Folder::with(&["demo"]);
    let clean = folder.run("inspect demo.expected --json").exits(0).json();
    for (number, form) in forms(&folder.read("demo.expected")).into_iter().enumerate() {
        folder.write("saved", form);
        assert_eq!(folder.run("inspect saved --json").exits(0).json(), clean, "form {number}");
    }
}

#[test]
fn what_has_lost_its_meaning_is_refused_with_the_cause() {
    let folder = Folder::with(&["quiet"]);
    let [workunit, result] = ["quiet.wu", "quiet.expected"].map(|name| folder.read(name));
    let each_line = |edit: fn(&str) -> &str| workunit.lines().map(edit).collect::<Vec<_>>().join("\n").into();
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, Vec<u8>, &str); 7] = [
        ("inspect", Vec::new(), "the file is empty"),
        ("run", each_line(str::trim_end), "spaces stripped"),
        ("run", each_line(str::trim_start), "spaces stripped"),
        ("run", utf_16(&workunit), "UTF-8"),
        ("inspect", utf_16(&workunit), "UTF-8"),
        ("report", utf_16(&result), "UTF-8"),
        ("report", with_field(&result, "peak_power", "24,5").into(), "decimal point"),
    ];
    for (command, content, cause) in cases {
        folder.write("saved", content);
        folder.run(&format!("{command} saved")).exits(2).complains(cause);
    }
}
