"""With this folder on PYTHONPATH, a job meets a fault at a fixed point of its training.

The file `$FAULTS/<rule>` names the fault. It strikes once, just as the rule's second checkpoint is
about to replace its first.
"""

import errno
import os
import signal
import sys
from pathlib import Path


def strike(fault):
    if fault == "full disk":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    os.kill({"kill all": -os.getpgrp(), "kill job": os.getpid()}[fault], signal.SIGKILL)


def watch(event, arguments):
    if event == "os.rename" and ".checkpoints" in str(arguments[1]):
        checkpoint = Path(arguments[1])
        rule = checkpoint.parts[checkpoint.parts.index("logs") + 1]
        order = Path(os.environ["FAULTS"], rule)
        if checkpoint.exists() and order.exists():
            fault = order.read_text().strip()
            order.unlink()
            strike(fault)


sys.addaudithook(watch)
