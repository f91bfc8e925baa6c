"""The fork server, and what ends with Snakemake, with toy jobs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux only"),
]

ROOT = Path(__file__).parents[3]
# Stands in for Snakemake: starts the server, and runs each script as Snakemake does.
PARENT = """
import os, signal, subprocess, sys
from workflow.lib.runtime import fork_server, starting

signal.signal(signal.SIGINT, signal.default_int_handler)  # tests in the background ignore it
os.environ["SELOR_SNAKEMAKE_PID"] = str(os.getpid())
if sys.argv[1] == "preload":
    fork_server.start()
print("started", flush=True)
for line in sys.stdin:
    shell = starting.job_shell(True) if sys.argv[1] == "preload" else "bash"
    command = [shell, "-c", f"{sys.executable} {line.strip()}"]
    job = subprocess.run(command, cwd="job", env=os.environ | {"OWN": "1"})
    print("status", job.returncode, flush=True)
"""
WAITING_JOB = """
import signal
from workflow.lib.runtime.job import Job

def main(job):
    print("waiting", flush=True)
    while True:
        signal.pause()

rest = dict.fromkeys(("input", "output", "wildcards", "config", "settings", "rule", "gpu"), {})
Job(rest | {"threads": 1, "log": "log"}).run(main)
"""


class Parent(subprocess.Popen):
    def __init__(self, folder, mode="preload", light=False):
        self.script = folder / "job" / ".snakemake" / "scripts" / "job.py"
        self.script.parent.mkdir(parents=True)
        if light:  # packages that the server finds first, and imports in no time
            for package in ("torch", "sklearn", "matplotlib", "safetensors", "numba", "pandas"):
                (folder / f"{package}.py").write_text("DataFrame = None; njit = lambda f: f")
        super().__init__(
            [sys.executable, "-c", PARENT, mode],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, folder]))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert self.stdout.readline() == "started\n"

    def submit(self, code):
        self.script.write_text(code)
        print(self.script, file=self.stdin, flush=True)

    def run(self, code):
        """A job's exit status, and what it printed."""
        self.submit(code)
        said = ""
        while not (line := self.stdout.readline()).startswith("status"):
            assert line
            said += line
        return int(line.split()[1]), said

    def end(self, how):
        """End it. The pipe closes only when every process that inherited it has ended."""
        family = psutil.Process(self.pid).children(recursive=True)
        assert family
        how(self)
        try:
            self.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            for process in filter(psutil.Process.is_running, family):
                process.kill()
            raise


ENDINGS = {
    "kill -9": lambda parent: parent.kill(),
    "ctrl-c": lambda parent: os.killpg(parent.pid, signal.SIGINT),
}


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    parent = Parent(tmp_path_factory.mktemp("warm"))
    yield parent
    parent.end(lambda parent: None)


def test_a_job_finds_torch_imported_and_has_its_own_folder_and_environment(parent):
    facts = "['torch' in sys.modules, os.getcwd(), os.environ['OWN'], __name__]"
    status, said = parent.run(f"import json, os, sys; print(json.dumps({facts}))")
    assert (status, json.loads(said)) == (0, [True, str(parent.script.parents[2]), "1", "__main__"])


def test_jobs_share_no_state_and_none_of_the_projects_code(parent):
    assert parent.run("import selor, torch; torch.mark = 1") == (0, "")
    check = "import sys, torch; print(hasattr(torch, 'mark'), 'selor' in sys.modules)"
    assert parent.run(check) == (0, "False False\n")


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("raise SystemExit(2)", 2, ""),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("import os; os.kill(os.getpid(), 9)", 137, "lack of memory"),
    ],
)
def test_a_failed_job_is_seen_to_fail(parent, code, status, words):
    found, said = parent.run(code)
    assert found == status and words in said


def test_a_users_sitecustomize_is_in_force_in_a_forked_job(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.mark = 'theirs'")
    parent = Parent(tmp_path, light=True)
    assert parent.run("import sys; print(sys.mark, 'torch' in sys.modules)") == (0, "theirs True\n")
    parent.end(lambda parent: None)


def test_jobs_run_by_themselves_if_the_server_has_died(tmp_path):
    parent = Parent(tmp_path)
    [server] = psutil.Process(parent.pid).children()
    server.kill()
    assert parent.run("import sys; print('torch' in sys.modules)") == (0, "False\n")
    parent.end(lambda parent: None)


@pytest.mark.parametrize("mode", ["preload", "afresh"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_no_process_outlives_snakemake(tmp_path, mode, ending):
    parent = Parent(tmp_path, mode, light=True)
    parent.submit(WAITING_JOB)
    assert parent.stdout.readline() == "waiting\n"
    parent.end(ENDINGS[ending])
    assert parent.returncode < 0
