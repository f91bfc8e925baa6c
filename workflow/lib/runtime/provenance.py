"""The hardware, versions and commit behind a result."""

import json
import platform
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from selor.io.files import read_json

_ROOT = Path(__file__).resolve().parents[3]
_PACKAGES = (
    *("selor", "snakemake", "torch", "transformers", "numpy", "pandas", "numba"),
    *("scikit-learn", "lime", "anchor-exp"),
)

# Recording a run changes these, and must not make the next record's code look changed.
_NOT_CODE = (":!workflow/recorded", ":!docs", ":!README.md")


def processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def versions() -> dict[str, str]:
    installed = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            installed[package] = metadata.version(package)
    return installed


def trained_with(trainings: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Return the hardware and versions in these training.json files, or else this machine's."""
    records = [read_json(path) for path in trainings]
    used: dict[str, set[str]] = {}
    for packages in [versions(), *(training["versions"] for training in records)]:
        for package, version in packages.items():
            used.setdefault(package, set()).add(version)
    hardware = sorted({training["hardware"] for training in records}) or [processor()]
    return hardware, {package: ", ".join(sorted(each)) for package, each in used.items()}


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=_ROOT, text=True).strip()


def commit() -> str:
    """Return the commit of the checkout, or of the git URL the package was installed from."""
    with suppress(OSError, subprocess.CalledProcessError):
        if (_ROOT / ".git").exists():
            edited = _git("status", "--porcelain", "--untracked-files=no", "--", ".", *_NOT_CODE)
            return _git("rev-parse", "HEAD") + "-dirty" * bool(edited)
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("selor").read_text("direct_url.json") or "{}")
        return origin["vcs_info"]["commit_id"]
    return "unknown"
