import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from selor.rules import compiling

HEADER = "from toy.logic.compiling import kernel\n"
CALLEE = HEADER + "@kernel\ndef inner():\n    return {}\n"
CALLER = HEADER + "from toy.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
USE = "from toy.caller import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.mark.slow
def test_kernels_are_cached_outside_an_unwritable_package_and_never_stale(tmp_path):
    package = tmp_path / "toy"
    (package / "logic").mkdir(parents=True)
    shutil.copy(compiling.__file__, package / "logic")
    (package / "caller.py").write_text(CALLER)
    for folder in (package, package / "logic"):
        (folder / "__pycache__").touch()  # unlike permissions, a file in the way stops root too
    env = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env.pop("NUMBA_CACHE_DIR", None)

    def answer_hits_and_notices(answer):
        (package / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-c", USE]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
        return *map(int, done.stdout.split()), done.stderr.count(b"Compiling")

    assert list(map(answer_hits_and_notices, (7, 7, 8))) == [(7, 0, 1), (7, 1, 0), (8, 0, 1)]


def test_a_part_that_returns_an_array_is_refused():
    def head(cells: np.ndarray) -> tuple[int, np.ndarray]:
        return 1, cells[:1]

    with pytest.raises(TypeError, match="head returns"):
        compiling.kernel_part(head)
