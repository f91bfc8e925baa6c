"""A server that imports torch and pandas once, and then forks a process for each job.

Those imports take longer than most small jobs. Only third-party packages are preloaded, and nothing
touches a GPU before the fork. The server always ends when Snakemake does.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress

_PRELOADED = (
    *("snakemake.iocontainers", "snakemake.logging", "pandas", "pyarrow.parquet", "regex"),
    *("safetensors.torch", "torch._dynamo", "matplotlib.figure", "sklearn.ensemble"),
    *("sklearn.cluster", "sklearn.feature_extraction.text", "sklearn.linear_model", "numba"),
)
# Neither a pool of threads nor a started CUDA driver survives a fork.
_FORKABLE = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
}


def start() -> None:
    """Start the server, and point the jobs that this process starts at it."""
    if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
        return
    folder = tempfile.mkdtemp(prefix="selor-")  # which only this user can enter
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = f"{folder}/jobs"
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # the path is too long for a socket; jobs then start afresh
            return
        listener.listen(1024)
        lifeline, _ = os.pipe()  # its other end closes when this process ends
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno()), str(lifeline)],
            pass_fds=[listener.fileno(), lifeline],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | _FORKABLE,
        )
        os.close(lifeline)
    atexit.register(server.wait)
    atexit.register(server.kill)
    os.environ["SELOR_FORK_SERVER"] = address


def _die_with(lifeline: int) -> None:
    """Have the kernel end this process when the other end closes, whatever it is busy with."""
    import fcntl

    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:  # it has closed already
        os._exit(1)


def _work(connection: socket.socket) -> None:
    """Adopt the client's streams, working folder and environment, and run its script."""
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    request = json.loads(connection.makefile().readline())
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    connection.sendall(b".")
    _die_with(connection.fileno())
    status = 0
    try:
        runpy.run_path(request["script"], run_name="__main__")
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
        status = 1
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    connection.sendall(bytes([status % 256]))


def _collect_ended(*_: object) -> None:
    """Wait for ended jobs, so that their processor time counts as the run's."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(listener: socket.socket, lifeline: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _die_with(lifeline)
    gc.disable()
    for module in _PRELOADED:
        with suppress(ImportError):
            importlib.import_module(module)
    with suppress(ImportError):  # Numba builds its tables of types on first use
        importlib.import_module("numba").njit(lambda: 0)()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, _collect_ended)
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            try:
                listener.close()
                _work(connection)
            finally:
                os._exit(0)
        connection.close()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
