"""Takes one workunit through a real BOINC client and a project server of our own.

    with_real_client.py MULTIBEAM WORKUNIT [FLAG...]

It leaves `uploaded` and `report.xml` in the current folder. Run it in a network namespace of its own,
because the client would contact outside hosts if a setting failed. It refuses to run elsewhere.
"""

import fcntl
import hashlib
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MULTIBEAM = Path(sys.argv[1])
WORKUNIT = Path(sys.argv[2]).read_bytes()
FLAGS = sys.argv[3:]
VOLUNTEER = Path(__file__).parents[2] / "tools/boinc/volunteer"
URL = "http://127.0.0.1:8471/"
DATA = Path("client").absolute()
PROJECT = DATA / "projects/127.0.0.1_8471"
LOG = DATA / "slots/0/stderr.txt"
PATIENCE_S = 900

WORK = f"""<app><name>setiathome_v8</name></app>
<file_info><name>wu</name><download_url>{URL}wu</download_url>
<md5_cksum>{hashlib.md5(WORKUNIT).hexdigest()}</md5_cksum><nbytes>{len(WORKUNIT)}</nbytes></file_info>
<workunit><name>w</name><app_name>setiathome_v8</app_name>
<rsc_fpops_est>1e12</rsc_fpops_est><rsc_fpops_bound>1e16</rsc_fpops_bound>
<file_ref><file_name>wu</file_name><open_name>work_unit.sah</open_name></file_ref></workunit>
<file_info><name>w_0_0</name><max_nbytes>262144</max_nbytes><upload_url>{URL}upload</upload_url></file_info>
<result><name>w_0</name><wu_name>w</wu_name><report_deadline>{time.time() + 1e6}</report_deadline>
<platform>x86_64-pc-linux-gnu</platform><version_num>800</version_num>
<file_ref><file_name>w_0_0</file_name><open_name>result.sah</open_name></file_ref></result>
"""


class Project(BaseHTTPRequestHandler):
    unsent = [WORK]

    def do_GET(self):
        self.answer(WORKUNIT if self.path == "/wu" else f"<scheduler>{URL}cgi</scheduler>\n".encode())

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/upload":
            if b"<get_file_size>" not in request:
                Path("uploaded").write_bytes(request.split(b"<data>\n", 1)[1])
            self.answer(b"<data_server_reply>\n<status>0</status>\n<file_size>0</file_size>\n</data_server_reply>\n")
            return
        content = self.unsent.pop() if self.unsent else ""
        if report := re.search(rb"<result>.*</result>", request, re.DOTALL):
            Path("report.xml").write_bytes(report[0])
            content += "<result_ack><name>w_0</name></result_ack>\n"
        self.answer(f"<scheduler_reply>\n<project_name>test</project_name>\n{content}</scheduler_reply>\n".encode())

    def answer(self, content):
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def bring_loopback_up():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a namespace with only loopback"
    set_flags = 0x8914
    up = 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sh22x", b"lo", up))


def settings(root, **values):
    return f"<{root}>\n" + "".join(f"<{name}>{value}</{name}>\n" for name, value in values.items()) + f"</{root}>\n"


def install():
    PROJECT.mkdir(parents=True)
    quiet = ["no_info_fetch", "dont_contact_ref_site", "skip_cpu_benchmarks", "report_results_immediately", "no_gpus"]
    # At the idle priority that the client would give it, the task would wait for all other work on the machine.
    options = settings("options", no_priority_change=1, **dict.fromkeys(quiet, 1))
    (DATA / "cc_config.xml").write_text(f"<cc_config>\n{options}</cc_config>\n")
    always = dict.fromkeys(["run_if_user_active", "run_on_batteries", "leave_apps_in_memory"], 1)
    preferences = settings("global_preferences", suspend_cpu_usage=0, disk_interval=1, disk_min_free_gb=0.01, **always)
    (DATA / "global_prefs_override.xml").write_text(preferences)
    (DATA / "gui_rpc_auth.cfg").write_text("test")
    shutil.copy(MULTIBEAM, PROJECT / "multibeam")
    shutil.copy(VOLUNTEER / "app_info.xml", PROJECT)
    version = settings("app_version", app_name="setiathome_v8", avg_ncpus=1, cmdline=" ".join(FLAGS))
    config = (VOLUNTEER / "app_config.xml").read_text()
    (PROJECT / "app_config.xml").write_text(config.replace("</app_config>", f"{version}</app_config>"))
    # The client reads app_info.xml only at its start, and only for projects that it has an account at.
    account = settings("account", master_url=URL, authenticator="key")
    (DATA / "account_127.0.0.1_8471.xml").write_text(account)


def order(*words):
    command = ["boinccmd", "--host", "127.0.0.1:31416", "--passwd", "test", *words]
    return subprocess.run(command, capture_output=True, text=True).stdout


def task(field):
    found = re.search(rf"^\s*{field}: (.*)$", order("--get_tasks"), re.MULTILINE)
    return found[1] if found else ""


def fraction():
    """The application's own figure. The client's is a guess until it has heard one."""
    return float(task("fraction done") or 0) if float(task("CPU time at last checkpoint") or 0) > 0 else 0


def wait_until(what, holds):
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline, f"never saw {what}"
        assert what == "the report" or not Path("report.xml").exists(), f"the task ended before {what}"
        time.sleep(0.1)
    print(f"saw {what}", flush=True)


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]))


def stands_still(pid):
    before = cpu_ticks(pid)
    time.sleep(1)
    return cpu_ticks(pid) - before <= os.sysconf("SC_CLK_TCK") // 50


def start_client():
    client = subprocess.Popen(["boinc", "--dir", DATA, "--allow_multiple_clients", "--no_info_fetch"])
    clients.append(client)
    wait_until("the client", lambda: "Projects" in order("--get_project_status"))
    return client


def take_through():
    client = start_client()
    order("--project", URL, "update")
    wait_until("progress", lambda: fraction() > 0)
    pid = task("PID")
    first = fraction()
    order("--task", URL, "w_0", "suspend")
    wait_until("the task suspended in memory", lambda: task("active_task_state") == "SUSPENDED")
    wait_until("its threads stand still", lambda: stands_still(pid))
    order("--task", URL, "w_0", "resume")
    wait_until("more progress in the same process", lambda: fraction() > first and task("PID") == pid)
    order("--quit")
    client.wait(PATIENCE_S)
    assert "the client asked us to quit" in LOG.read_text()
    start_client()
    wait_until("the report", Path("report.xml").exists)


clients = []
bring_loopback_up()
install()
threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 8471), Project).serve_forever, daemon=True).start()
try:
    take_through()
finally:
    for started in clients:
        started.terminate()
        started.wait()
