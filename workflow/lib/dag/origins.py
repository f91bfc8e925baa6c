"""Tell from a job's log which settings made its files, where Snakemake has no record of them."""

import json
from pathlib import Path
from typing import Any

from selor.errors import InputError


def read_description(log: str) -> dict[str, Any] | None:
    """Return what a job was given, which is the first line of its log; None if that is gone."""
    try:
        with Path(log).open(encoding="utf-8") as file:
            first = file.readline()
        return json.loads(first[first.index("{") :])
    except (OSError, ValueError):
        return None


def was_made_otherwise(job: Any) -> bool:
    """Return whether a Snakemake job's files come from other settings or code than it has now."""
    if (past := read_description(job.log[0])) is None:
        raise InputError(
            f"Nothing tells which settings made {job.output[0]}, since both its log and "
            "Snakemake's record of it are missing. Copy logs/ or .snakemake/ along with the "
            "results. Or add --touch to accept them as this config's, or --forceall to start anew."
        )
    now = {key: job.params.get(key, {}) for key in ("settings", "code")}
    return json.loads(json.dumps(now)) != {key: past[key] for key in now}
