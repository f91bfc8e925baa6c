"""What a model's searches have counted, kept from one call to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from selor.counted.search.bands import Bands
from selor.counted.search.counts import Counter, counter_of
from selor.counted.search.steps import Steps, steps_of
from selor.logic.evidence import Evidence


class Memos:
    """For searches with the same demands on a rule. A memo changes their speed, never their result.

    One memo is kept. A search that finds it in use makes its own.
    """

    def __init__(self, sample: int = 0, rules: int = 2**20, bands: Bands | None = None) -> None:
        self._sample, self._rules, self._bands = sample, rules, bands
        self._idle: list[tuple[Any, Counter, Steps]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Memos, (self._sample, self._rules, self._bands)

    @contextmanager
    def lent(self, evidence: Evidence) -> Iterator[tuple[Counter, Steps]]:
        try:
            matrix, counter, steps = self._idle.pop()
        except IndexError:
            matrix = None
        if matrix is not evidence.matrix:
            counter = counter_of(evidence, self._rules, self._sample, self._bands)
            steps = steps_of(counter, self._rules)
        yield counter, steps
        self._idle = [(evidence.matrix, counter, steps)]
