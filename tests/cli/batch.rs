//! `multibeam run` on a folder.

use crate::support::Folder;

fn with_workunits(count: usize) -> Folder {
    let folder = Folder::with(&[]);
    for seed in 0..count {
        folder.run(&format!("synth -o {seed}.wu --samples 4096 --seed {seed}")).exits(0);
    }
    folder
}

#[test]
fn only_a_whole_result_with_the_same_options_is_skipped() {
    let folder = with_workunits(3);
    let assert_searches = |options: &str, count: usize| {
        let summary = format!("searched {count}, skipped {}", 3 - count);
        folder.run(&format!("run . -o out --backend cpu {options}")).exits(0).complains(&summary);
    };
    assert_searches("", 3);
    assert_searches("--threads 1", 0);
    assert_searches("--force", 3);
    folder.write("out/0.result", folder.read("out/0.result").replace("</result>", ""));
    assert_searches("", 1);
    // Copying a folder changes its files' ages, and nothing else.
    folder.write("1.wu", folder.read("1.wu"));
    assert_searches("", 0);
    for options in ["--chirp-limits 1,1", "--max-icfft 2", "--survey", "--survey --min-drift 1", ""] {
        assert_searches(options, 3);
        assert_searches(options, 0);
    }
    let lines = folder.run("run . -o out --json").exits(0).stdout;
    assert_eq!(lines.matches("\"skipped\":true").count(), 3);
}

/// Writes two nights' workunits, `a/x.wu` and `b/x.wu`, with one header and different samples. Returns their
/// results.
fn write_two_nights(folder: &Folder) -> [String; 2] {
    let results = [("a", 1), ("b", 2)].map(|(night, seed)| {
        std::fs::create_dir(folder.path(night)).unwrap();
        folder.run(&format!("synth -o {night}/x.wu --samples 4096 --seed {seed}")).exits(0);
        folder.run(&format!("run {night}/x.wu -o {night}.result --backend cpu")).exits(0);
        folder.read(&format!("{night}.result"))
    });
    assert!(results[0] != results[1]);
    results
}

#[test]
fn other_samples_of_the_same_name_are_not_skipped_and_replace_nothing_unasked() {
    let folder = Folder::with(&[]);
    let [first, second] = write_two_nights(&folder);
    folder.run("run a -o out --backend cpu").exits(0);
    for command in ["run b -o out", "run b -o out --survey", "run b/x.wu -o out"] {
        folder.run(command).exits(2).complains("out/x.result is the result of other samples");
    }
    assert_eq!(folder.read("out/x.result"), first);
    folder.run("run b -o out --backend cpu --force").exits(0).complains("It is replaced");
    assert_eq!(folder.read("out/x.result"), second);
    folder.run("run b -o out").exits(0).complains("skipped 1");
    folder.run("run b/x.wu -o a.result --backend cpu").exits(0).complains("It is replaced");
}

#[test]
fn a_result_with_no_mark_of_its_own_is_searched_again_and_kept_if_it_differs() {
    let folder = Folder::with(&[]);
    let [first, second] = write_two_nights(&folder);
    folder.write("x.result", &first);
    folder.run("run a --backend cpu").exits(0).complains("searched 1");
    folder.run("run a --backend cpu").exits(0).complains("skipped 1");
    assert!(!folder.path("x.result.1").exists());
    for kept in ["x.result.1", "x.result.2"] {
        // The mark is still that of the first night's result.
        folder.write("x.result", &second);
        folder
            .run("run a --backend cpu")
            .exits(0)
            .complains("searched 1")
            .complains(&format!("kept as {kept}"));
        assert_eq!([&folder.read("x.result"), &folder.read(kept)], [&first, &second]);
    }
}

#[test]
fn a_bad_workunit_does_not_hold_up_the_others_and_is_listed_at_the_end() {
    let folder = with_workunits(3);
    folder.write("1.wu", "");
    folder.write("._0.wu", "a shadow from macOS");
    let ran = folder.run("run . -o out").exits(2);
    assert!(ran.stderr.ends_with("could not search 1:\n  ./1.wu\n"), "{}", ran.stderr);
    assert_eq!(
        [0, 1, 2].map(|name| folder.path(&format!("out/{name}.result")).exists()),
        [true, false, true]
    );
}

#[test]
fn shards_from_0_or_from_1_cover_each_workunit_once() {
    let folder = with_workunits(5);
    for first in [0, 1] {
        let run = |shard| {
            folder.run(&format!("run . -o {first} --shard {shard}/3")).exits(0).complains("skipped 0")
        };
        assert_eq!((first..first + 3).map(|shard| run(shard).stdout.lines().count()).sum::<usize>(), 5);
        assert!((0..5).all(|name| folder.path(&format!("{first}/{name}.result")).exists()));
    }
    folder.run("run . -o none --shard 7/9").exits(0).complains("Of 0 workunits");
    folder.run("run . --shard 4/3").exits(2).complains("I/N");
}
