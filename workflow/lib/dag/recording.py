"""Where the records are, and what the target `record` keeps of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selor.errors import InputError, suggest
from workflow.lib.dag.config import FOLDERS, RECORDING, ROOT, WHERE_JOBS_RUN, Config, beyond_preset

RECORDED = ROOT / "workflow" / "recorded"
MANIFEST = "record.yaml"


def record_files(config: Config) -> list[str]:
    """Those of the project's own records, and of the ones in `record_dir`."""
    homes = {RECORDED, Path(config["record_dir"]).expanduser().resolve()}
    folders = (path.parent for home in homes for path in home.glob(f"[!.]*/{MANIFEST}"))
    return sorted(str(file) for folder in folders for file in folder.iterdir())


def recorded_exhibits(config: Config, files: Mapping[str, str]) -> list[str]:
    """Table 9, and those that the config names or, by default, whose CSV `files` are there."""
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
    """The record's folder, the settings that its parts share, and what this part selects."""
    local = (*FOLDERS, *RECORDING, *WHERE_JOBS_RUN)
    shared = {key: value for key, value in beyond_preset(config).items() if key not in local}
    selected = {key: config[key] for key in ("datasets", "methods", "seeds")}
    swept = config["seeds"][: config["sweep_seeds"]]
    return {
        "folder": str(Path(config["record_dir"], config["record_as"]).expanduser()),
        "config": {"preset": config["preset"]} | shared,
        "selected": selected | {"swept_seeds": swept, "record_exhibits": exhibits},
    }
