"""Where the records are, and what the target `record` keeps of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selor.errors import InputError, suggest
from workflow.lib.dag.config import FOLDERS, RECORDING, ROOT, WHERE_JOBS_RUN, Config, beyond_preset

RECORDED = ROOT / "workflow" / "recorded"
MANIFEST = "record.yaml"


def record_files(config: Config) -> list[str]:
    """List the files of the project's records, and of those in `record_dir`."""
    roots = {RECORDED, Path(config["record_dir"]).expanduser().resolve()}
    folders = (path.parent for root in roots for path in root.glob(f"[!.]*/{MANIFEST}"))
    return sorted(str(file) for folder in folders for file in folder.iterdir())


def recorded_exhibits(config: Config, files: Mapping[str, str]) -> list[str]:
    """List Table 9 and the exhibits that the config names, or else those whose `files` exist."""
    if not config["record_as"]:
        raise InputError("The target record needs a name for the run: --config record_as=NAME.")
    names = config["record_exhibits"]
    if names is None:
        names = [name for name, path in files.items() if Path(path).exists()]
    for name in names:
        if name not in files:
            raise InputError(
                f"Config key record_exhibits: {name!r} is unknown. {suggest(name, files)}"
            )
    return [name for name in files if name in ("table9", *names)]


def record_settings(config: Config, exhibits: list[str]) -> dict[str, Any]:
    """Return the record's folder, the settings its parts share, and this part's selection."""
    local = (*FOLDERS, *RECORDING, *WHERE_JOBS_RUN)
    shared = {key: value for key, value in beyond_preset(config).items() if key not in local}
    selected = {key: config[key] for key in ("datasets", "methods", "seeds")}
    swept = config["seeds"][: config["sweep_seeds"]]
    return {
        "folder": str(Path(config["record_dir"], config["record_as"]).expanduser()),
        "config": {"preset": config["preset"]} | shared,
        "selected": selected | {"swept_seeds": swept, "record_exhibits": exhibits},
    }
