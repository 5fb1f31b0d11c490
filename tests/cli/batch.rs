//! `multibeam run` on a folder.

use std::time::{Duration, SystemTime};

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
    let newer = std::fs::File::options().write(true).open(folder.path("out/1.result")).unwrap();
    newer.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    assert_searches("", 1);
    for options in ["--chirp-limits 1,1", "--max-icfft 2", "--survey", "--survey --min-drift 1", ""] {
        assert_searches(options, 3);
        assert_searches(options, 0);
    }
    let lines = folder.run("run . -o out --json").exits(0).stdout;
    assert_eq!(lines.matches("\"skipped\":true").count(), 3);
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
        assert_eq!(folder.path(&first.to_string()).read_dir().unwrap().count(), 5);
    }
    folder.run("run . -o none --shard 7/9").exits(0).complains("Of 0 workunits");
    folder.run("run . --shard 4/3").exits(2).complains("I/N");
}
