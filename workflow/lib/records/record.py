"""A recorded run: a folder with its config, metrics and tables (docs/records.md).

A record is made of parts, one for each time that something was added to it. Each line of its CSV
files is a line that a run wrote, with the number of its part.

- `config.yaml`. The settings that differ from the preset, without folders and machine settings.
  With `--configfile`, it runs the same again.
- `record.yaml`. For each part: its data sets, methods and seeds, the date, commit, hardware and
  versions, and the checksums of its data. It also has the checksum of each file of the record.
- `metrics.csv`, `table*.csv`, `figure*.csv`. The lines that the run wrote, with a column `part`.
  The paper's lines are left out, and so is a table that has no others.
- `claims_by_seed.csv`. Each seed's value of the claims' measures, if `table_claims` is recorded.

To move between machines, commit or copy the record's folder, and add the next part there. Two
copies that have each gained a part cannot be merged: take one, and repeat the other's `record`
command on it, which trains nothing again. If a seed is recorded twice, the later lines count, and a
part goes once a later one covers all of it.

The report and the docs pool the parts. Scores, supports, marks and the claims that compare scores
are worked out over all seeds. Stability, speed and validity cannot be pooled, so they come from the
part with the most seeds. The CSV files themselves are not pooled: `table9.csv` has each part's own
means.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from selor.errors import InputError
from selor.io.files import PathLike, atomic_folder, sha256, write_text
from workflow.lib.dag.config import Config, assignments
from workflow.lib.dag.methods import use_labels
from workflow.lib.dag.recording import MANIFEST

PART = "part"
RUN = ["dataset", "backbone", "method", "seed"]

_CONFIG = "config.yaml"
_SELECTIONS = ("datasets", "methods", "seeds", "record_exhibits")  # in which parts may differ
_NAMES = dict.fromkeys(["dataset", "backbone", "method", "data"], "str")


def _as_written(path: PathLike) -> pd.DataFrame:
    return pd.read_csv(path, dtype="str", keep_default_na=False)


def _dump(path: Path, value: Any) -> None:
    text = yaml.safe_dump(value, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_text(path, text)


@dataclass(frozen=True)
class Record:
    folder: Path
    config: Config  # the settings that differ from the preset's; it runs again as a config file
    parts: dict[int, dict[str, Any]]  # what ran in each, when, at which commit, on what hardware
    files: dict[str, str]  # the checksum of each

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Load a record, and refuse it if any file has changed since it was written."""
        folder = Path(folder)
        fix = "Restore the folder from version control, or delete it and record the run again."
        try:
            manifest = yaml.safe_load((folder / MANIFEST).read_text(encoding="utf-8"))
            parts, files = dict(manifest["parts"]), dict(manifest["files"])
        except (OSError, ValueError, TypeError, KeyError, yaml.YAMLError) as error:
            raise InputError(f"{folder} has no readable {MANIFEST}. {fix}") from error
        for name, checksum in files.items():
            if not (folder / name).is_file() or sha256(folder / name) != checksum:
                raise InputError(f"{folder / name} has changed since it was recorded. {fix}")
        config = yaml.safe_load((folder / _CONFIG).read_text(encoding="utf-8"))
        use_labels(config.get("custom_methods", {}))
        return cls(folder, config, parts, files)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_paper_scale(self) -> bool:
        return all(part["paper_scale"] for part in self.parts.values())

    def table(self, name: str, per: Iterable[str] = ()) -> pd.DataFrame:
        """Read a table, if it was recorded. Of rows that are equal in `per`, keep the latest."""
        if f"{name}.csv" not in self.files:
            return pd.DataFrame()
        frame = pd.read_csv(
            self.folder / f"{name}.csv", dtype=_NAMES, keep_default_na=False, na_values=[""]
        )
        frame = frame.fillna({name: "" for name in _NAMES if name in frame})
        return frame.drop_duplicates(list(per), keep="last") if per else frame

    def widest(self, name: str, per: list[str]) -> pd.DataFrame:
        """Read a table that cannot pool seeds, each `per` group from its part with most seeds."""
        if (frame := self.table(name)).empty:
            return frame
        ranked = sorted(self.parts, key=lambda number: (len(self.parts[number]["seeds"]), number))
        ranks = frame[PART].map(ranked.index)
        return frame[ranks == ranks.groupby([frame[key] for key in per]).transform("max")]


def _shared(config: Config) -> set[str]:
    keys = config.keys() - {*_SELECTIONS, "sweep_seeds"}
    return {text for key in keys for text in assignments(key, config[key])}


def record_to_extend(folder: PathLike, config: Config) -> Record | None:
    """Load the record in `folder`, if any. Its settings must match, since seeds are pooled."""
    if not Path(folder).exists():
        return None
    theirs, ours = _shared((old := Record.load(folder)).config), _shared(config)
    if theirs != ours:
        recorded, current = (
            ", ".join(sorted(only)) or "the preset's" for only in (theirs - ours, ours - theirs)
        )
        raise InputError(
            f"The record {old.name} has other settings than this run: {recorded}, where this run "
            f"has {current}. Choose another record_as, or take the record's settings with "
            f"--configfile {old.folder / _CONFIG} and record_dir={old.folder.parent}."
        )
    return old


def _require_same_data(old: Record, part: dict[str, Any]) -> None:
    for dataset, checksums in part["data"].items():
        if any(other["data"].get(dataset, checksums) != checksums for other in old.parts.values()):
            raise InputError(
                f"The record {old.name} was made from other files of {dataset} than this run. "
                "Choose another record_as, or use the same files."
            )


def _replaces(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    return all(set(old[key]) <= set(new[key]) for key in (*_SELECTIONS, "swept_seeds"))


def add_part(
    folder: PathLike, config: Config, part: dict[str, Any], tables: Mapping[str, PathLike]
) -> Record:
    """Start a record or add a part to it. Drop earlier parts that the new one fully contains.

    `config` has the settings that all parts share, and `tables` the CSV file of each name.
    """
    with atomic_folder(folder) as staging:
        parts: dict[int, dict[str, Any]] = {}
        frames: dict[str, list[pd.DataFrame]] = {}
        if old := record_to_extend(folder, config):
            _require_same_data(old, part)
            parts = {n: entry for n, entry in old.parts.items() if not _replaces(part, entry)}
            for name in old.files.keys() - {_CONFIG}:
                lines = _as_written(old.folder / name)
                frames[name] = [lines[lines[PART].astype(int).isin(parts)]]
        number = max(parts, default=0) + 1
        parts[number] = part
        for name, path in tables.items():
            lines = _as_written(path)
            ours = lines[lines["source"] == "ours"] if "source" in lines else lines
            frames.setdefault(f"{name}.csv", []).append(ours.assign(**{PART: str(number)}))

        for name, pieces in frames.items():
            lines = pd.concat(pieces)
            if name == "metrics.csv":
                lines = lines.drop_duplicates(RUN, keep="last")
            if len(lines):
                write_text(staging / name, lines.to_csv(index=False, lineterminator="\n"))
        joined = {
            key: list(dict.fromkeys(item for entry in parts.values() for item in entry[key]))
            for key in (*_SELECTIONS, "swept_seeds")
        }
        _dump(staging / _CONFIG, config | {"sweep_seeds": len(joined.pop("swept_seeds"))} | joined)
        files = {path.name: sha256(path) for path in sorted(staging.iterdir())}
        _dump(staging / MANIFEST, {"parts": parts, "files": files})
    return Record.load(folder)
