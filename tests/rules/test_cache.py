"""Numba's cache is a convenience."""

import errno

from numba.core.caching import IndexDataCacheFile

from selor.rules.compiling import kernel


def test_a_full_disk_under_the_cache_does_not_stop_a_kernel(monkeypatch):
    attempts = []

    def full(*arguments):
        attempts.append(arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert kernel(lambda n: n + 1)(2) == 3 and attempts
