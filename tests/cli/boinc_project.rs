//! Installing into a BOINC project and submitting to it. BOINC's own tools are mocks that log their calls.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::slot::Running;
use crate::support::{Folder, Ran, eventually, in_repository, number};

const SETUP: &str = r#"
mkdir -p project/bin project/keys project/py/Boinc linux/m/bin windows/m && cd project
echo '<boinc><config><key_dir>keys</key_dir></config><daemons></daemons></boinc>' > config.xml
echo '<boinc><platform><name>windows_x86_64</name></platform></boinc>' > project.xml
for tool in xadd update_versions stage_file script_validator script_assimilator; do
    printf '#!/bin/sh\necho "$0 $*" >> calls\n' > bin/$tool
done
cat > bin/create_work <<'END'
#!/usr/bin/env python3
import shutil, sqlite3, sys
name, template = sys.argv[4], sys.argv[6]
shutil.copy(template, "last_template")
with sqlite3.connect("db") as database:
    database.execute("INSERT INTO workunit VALUES (NULL, ?, 1, 0, 0)", [name])
END
chmod +x bin/*
echo 'def connect(): pass' > py/Boinc/database.py
cat > py/Boinc/db_base.py <<'END'
import os, sqlite3
class Cursor(sqlite3.Cursor):
    def execute(self, query, values): return super().execute(query.replace("%s", "?"), values)
    def fetchone(self): return self.fetchall()[0]
class Connection(sqlite3.Connection):
    def cursor(self): return super().cursor(Cursor)
def get_dbconnection():
    connection = sqlite3.connect(os.environ["BOINC_PROJECT_DIR"] + "/db", factory=Connection)
    connection.row_factory = sqlite3.Row
    return connection
END
cd ..
printf '#!/bin/sh\nexec "%s" "$@"\n' "$0" > linux/m/bin/multibeam
tar -C linux -czf multibeam-1-$(uname -m)-linux.tar.gz m
echo first > windows/m/multibeam.exe
cd windows && python3 -m zipfile -c ../multibeam-1-x86_64-windows.zip m
"#;

fn new_project() -> Folder {
    let folder = Folder::with(&[]);
    folder.shell(SETUP).exits(0);
    let tables = [
        "CREATE TABLE app AS SELECT 1 AS id, 'setiathome_v8' AS name",
        "CREATE TABLE workunit (id INTEGER PRIMARY KEY, name UNIQUE, appid, assimilate_state, error_mask)",
        "CREATE TABLE result (workunitid, server_state)",
    ];
    tables.into_iter().for_each(|table| drop(folder.query("project/db", table)));
    folder
}

fn install(folder: &Folder, archives: &str) -> Ran {
    folder.shell(&format!("{} project {archives}", in_repository("tools/boinc/install").display()))
}

#[test]
fn installing_adds_every_platform_once_and_a_new_binary_gets_a_new_version() {
    let folder = new_project();
    install(&folder, "multibeam-*.zip").exits(1).complains("none of the archives is for this server");
    install(&folder, "multibeam-*").exits(1).complains("Sign each of these");
    let first_copies = "project/apps/*/8.00/*__cpu_*/multibeam_*";
    folder.shell(&format!("for file in {first_copies}; do echo signed > $file.sig; done")).exits(0);
    install(&folder, "multibeam-*").exits(0).prints("Windows on x86-64: version 8.00");
    let count = |pattern: &str| folder.shell(&format!("ls -d project/{pattern}")).stdout.lines().count();
    assert_eq!([count("apps/*/8.00/*/*.sig"), count("apps/*/8.00/windows_x86_64__*_win10/*.exe")], [10, 5]);

    let state = || folder.shell("cd project; find . -type f ! -name calls | sort | xargs sha256sum").stdout;
    let before = state();
    install(&folder, "multibeam-*").exits(0);
    assert_eq!(state(), before);
    let times = |file: &str, text: &str| folder.read(&format!("project/{file}")).matches(text).count();
    let entries =
        ["<app><name>setiathome_v8<", "windows_x86_64", "linux-gnu"].map(|text| times("project.xml", text));
    assert_eq!(
        (entries, times("config.xml", "<daemon>"), times("plan_class_spec.xml", "<name>")),
        ([1; 3], 2, 10)
    );
    assert_eq!(times("config.xml", "files"), 0, "server 1.6 drops a script's named arguments");
    assert!(folder.read("project/calls").ends_with("bin/xadd \nbin/update_versions --noconfirm\n"));

    folder.write("windows/m/multibeam.exe", "second");
    folder.write("project/keys/code_sign_private", "");
    folder.shell("cd windows && python3 -m zipfile -c ../multibeam-1-x86_64-windows.zip m").exits(0);
    install(&folder, "multibeam-*").exits(0).prints("Windows on x86-64: version 8.01");
    assert_eq!(count("apps/*/8.01/*"), 5);
    folder.write("project/bin/update_versions", "#!/bin/sh\necho '   Error: no .sig file'");
    install(&folder, "multibeam-*").exits(1).complains("no .sig file");
}

#[test]
fn installing_does_not_take_the_built_in_plan_classes_from_another_application() {
    let folder = new_project();
    fs::create_dir_all(folder.path("project/apps/other/1.00/windows_x86_64__vbox64")).unwrap();
    install(&folder, "multibeam-*").exits(1).complains("uses vbox64");
    assert!(!folder.path("project/plan_class_spec.xml").exists() && !folder.path("project/calls").exists());
}

#[test]
fn submitting_keeps_only_so_much_waiting_and_goes_on_where_it_stopped() {
    let folder = new_project();
    folder.write("project/keys/code_sign_private", "");
    install(&folder, "multibeam-*").exits(0);
    let record = |seed: u32| {
        folder
            .shell(&format!("$0 synth -o \"it's; a scan.sigmf-meta\" --seconds 6.2 --seed {seed}"))
            .exits(0);
    };
    let submit = |waiting: &str| {
        let mut command = Command::new(folder.path("project/bin/multibeam_submit"));
        command.args(["it's; a scan.sigmf-meta", "--chirp-limits", "1,1", "--waiting", waiting]);
        command.current_dir(folder.path(""));
        command
    };
    let names = || folder.query("project/db", "SELECT name FROM workunit").as_array().unwrap().clone();
    record(1);
    let mut running = Running(submit("2").stdout(Stdio::null()).spawn().unwrap());
    eventually(|| (names().len() == 2).then_some(()));
    // The first workunit's tasks have been sent, and one of the second's has not.
    folder.query("project/db", "INSERT INTO result VALUES (1, 4), (1, 4), (2, 4), (2, 2)");
    eventually(|| (names().len() == 3).then_some(()));
    folder.shell(&format!("kill -INT {}", running.0.id())).exits(0);
    assert_eq!((running.0.wait().unwrap().code(), names().len()), (Some(130), 3));
    Ran::of(&mut submit("100")).exits(0).prints("Submitted 1 of 4; 3 had been");

    let name = names()[3][0].as_str().unwrap().to_owned();
    assert!(name.starts_with("it_s__a_scan.t000."), "{name}");
    let plan = folder.run(&format!("inspect project/workunits/{name}.wu --json")).exits(0).json();
    assert!(plan["survey"].is_object() && plan["chirp_limits_hz_per_s"] == json!([1.0, 1.0]));
    let template = folder.read("project/last_template");
    let value = |tag| template.split(tag).nth(1).unwrap().split('<').next().unwrap().parse::<f64>().unwrap();
    assert!((value("<rsc_fpops_est>") / number(&plan["operations"]) - 1.0).abs() < 1e-3);
    assert!((value("<rsc_fpops_bound>") / value("<rsc_fpops_est>") / 1e5 - 1.0).abs() < 1e-2);
    // Other samples under the same file name are new work.
    record(2);
    Ran::of(&mut submit("100")).exits(0).prints("Submitted 4 of 4");
    assert_eq!(folder.path("project/workunits").read_dir().unwrap().count(), 8);
}
