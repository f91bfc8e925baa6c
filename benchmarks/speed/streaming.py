"""`selor explain` on a file of a million rows, whose memory should be that of a tenth of them."""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import load
from benchmarks.speed.measuring import duration, in_fresh_process
from selor.cli.main import main

_ROWS = (100_000, 1_000_000)


def _selor(*arguments: object) -> float:
    """Run the command line, and return the processor time since this process started."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        failed = main([str(argument) for argument in arguments])
    if failed:
        raise RuntimeError(output.getvalue())
    return time.process_time()


def million_rows(repeats: int) -> Iterator[str]:
    train, test = load("adult").split(0)
    header, *lines = test.X.to_csv(index=False).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder, name) for name in ("rows.csv", "model", "out.csv"))
        train.X.assign(income=train.y).to_csv(data, index=False)
        _selor("fit", data, "--target", "income", "--out", model)
        for rows in _ROWS:
            with data.open("w", encoding="utf-8") as file:
                file.write(header)
                file.writelines(lines[row % len(lines)] for row in range(rows))
            taken, peak = in_fresh_process(_selor, "explain", model, data, "--out", out)
            yield (
                f"{rows:,} rows of Adult, {data.stat().st_size / 1e6:.0f} MB: {duration(taken)}, "
                f"peak memory {peak / 1e9:.3f} GB (one run)"
            )
