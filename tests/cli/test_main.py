import os
import signal
import subprocess
import sys
import types
from pathlib import Path

import pandas as pd
import pytest

from selor.cli import explain
from selor.cli.saved_model import SavedModel

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("args", [["--help"], ["fit", "--help"], ["--version"]])
def test_help_loads_nothing_heavy(args):
    command = [sys.executable, "-X", "importtime", "-m", "selor", *args]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "selor" in done.stdout
    assert "argparse" in loaded
    assert not loaded & {"torch", "snakemake", "pandas", "numpy", "sklearn"}


def test_no_arguments_show_the_commands(selor):
    result = selor()
    assert all(name in result.out for name in ("fit", "explain", "rules", "reproduce"))


def test_reproduce_gets_its_arguments_untouched(selor, monkeypatch):
    calls = []
    module = types.SimpleNamespace(main=lambda args: calls.append(args) or 7)
    monkeypatch.setitem(sys.modules, "selor.cli.reproduce", module)
    args = ["--help", "--", "-n", "--config", "a=[b, c]", "--version"]
    assert selor("reproduce", *args).status == 7
    assert calls == [args]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_stop_leaves_the_old_output(selor, fitted, tmp_path, monkeypatch, stop, name):
    def interrupted(*_):
        try:
            signal.raise_signal(stop)
        except KeyboardInterrupt as error:  # as a compiled function passes it on
            raise SystemError("returned a result with an exception set") from error

    selor("explain", fitted[1], fitted[0], "--out", tmp_path / name, "--probabilities")
    old = (tmp_path / name).read_bytes()
    monkeypatch.setattr(SavedModel, "features", interrupted)
    result = selor("explain", fitted[1], fitted[0], "--out", tmp_path / name)
    assert (result.status, result.err) == (128 + stop, "selor: stopped.\n")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [(name, old)]


def test_a_fault_of_ours_is_not_blamed_on_the_input(selor, monkeypatch):
    monkeypatch.setattr(explain, "run", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        selor("explain", "model", "data")


@pytest.mark.slow
def test_a_pipe_gets_utf8_and_may_close_early(fit, tmp_path):
    model, _ = fit(pd.DataFrame({"x": ["a", "b"] * 30, "y": ["süß", "苦"] * 30}))
    (tmp_path / "many.csv").write_text("x\n" + "a\nb\n" * 30_000)
    command = [sys.executable, "-m", "selor", "explain", model, tmp_path / "many.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT, env=environment
    ) as process:
        starts = [process.stdout.readline().decode().split(",")[0] for _ in range(3)]
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert starts == ["prediction", "süß", "苦"]
