"""Start a job's Python, either as a new process or as a fork of the server.

Snakemake runs `<python> <script>` in a shell, and does not quote the path. A wrapper around that
shell quotes it, and can put the server's client before the script.
"""

import shlex
import sys
from pathlib import Path

from selor.io.files import atomic_file

_CLIENT = Path(__file__).with_name("fork_client.py")
_WRAPPER = """#!/bin/sh
python={python} start={start}
case $2 in *"$python"*) set -- -c "${{2%%"$python"*}}$start ${{2#*"$python"}}" ;; esac
exec bash "$@"
"""


def job_shell(forked: bool) -> str | None:
    """Write the wrapper and return its path, or return None if the default shell will do."""
    start = shlex.join([sys.executable, *(["-I", "-S", str(_CLIENT)] if forked else [])])
    if start == sys.executable:
        return None
    path = Path(".snakemake", "forked" if forked else "afresh", "bash")
    text = _WRAPPER.format(python=shlex.quote(f"{sys.executable} "), start=shlex.quote(start))
    with atomic_file(path) as script:
        script.write_text(text, encoding="utf-8")
        script.chmod(0o755)
    return str(path.absolute())
