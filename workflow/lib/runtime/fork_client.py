"""Hand a job's script to the fork server or, if there is none, run it directly.

This process is a proxy for the job: it exits with the job's status, and killing it kills the job.
"""

import json
import os
import socket
import sys


def hand_over(address: str, script: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            socket.send_fds(connection, [b"."], [0, 1, 2])
            request = {"script": script, "cwd": os.getcwd(), "env": dict(os.environ)}  # noqa: PTH109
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


if __name__ == "__main__":
    try:
        if "SELOR_FORK_SERVER" in os.environ:
            hand_over(os.environ["SELOR_FORK_SERVER"], sys.argv[1])
    except KeyboardInterrupt:
        os._exit(130)
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
