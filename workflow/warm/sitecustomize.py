"""Python runs this at start-up. A job's script is handed to the server, if there is one.

This process then stands in for the job: it ends as the job does, and the job dies with it.
"""

import json
import os
import socket
import sys


def hand_over(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [b"."], [0, 1, 2])
            request = {"script": sys.orig_argv[1], "cwd": os.getcwd(), "env": dict(os.environ)}  # noqa: PTH109
            connection.sendall(json.dumps(request).encode() + b"\n")
            if not connection.recv(1):
                return
        except OSError:
            return  # nothing has run, so this process runs the script itself
        # Read to the end: a job holds its GPU until its process is gone.
        status = connection.makefile("rb").read()
    if not status:
        print("The job was killed, perhaps for lack of memory.", file=sys.stderr, flush=True)
    os._exit(status[0] if status else 137)


if (
    os.environ.get("SELOR_WARM_PREFIX") == sys.prefix  # not a conda environment's
    and len(sys.orig_argv) == 2
    and f".snakemake{os.sep}scripts{os.sep}" in sys.orig_argv[1]
):
    try:
        hand_over(os.environ["SELOR_WARM_SOCKET"])
    except KeyboardInterrupt:
        os._exit(130)
