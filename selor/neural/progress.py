"""Tell how far a long pass over rows is."""

import logging
import time

log = logging.getLogger(__name__)

EVERY_SECONDS = 60


class Progress:
    """Logs the rows done and the time left, once a minute. A short pass says nothing."""

    def __init__(self, name: str, rows: int, done: int = 0) -> None:
        self.name, self.rows, self.done, self.done_before = name, rows, done, done
        self.started = self.told = time.perf_counter()

    def advance(self, rows: int) -> bool:
        """Count more rows as done, and return whether that was logged."""
        self.done += rows
        if (now := time.perf_counter()) - self.told < EVERY_SECONDS:
            return False
        minutes = (
            (now - self.started) / 60 * (self.rows - self.done) / (self.done - self.done_before)
        )
        log.info(f"{self.name}: {self.done:,} of {self.rows:,} rows, {minutes:.0f} min to go")
        self.told = now
        return True
