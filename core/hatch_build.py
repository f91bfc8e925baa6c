"""The build hook that gives selor-core its library, which lies outside this folder."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):
    """Adds the files of ../selor one by one, since a folder added whole ignores `exclude`."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the library, unless the build is editable or an sdist already holds it."""
        folder = Path(self.root)
        from_sdist, editable = (folder / "PKG-INFO").exists(), version == "editable"
        if from_sdist and editable:
            raise RuntimeError("An editable install of selor-core needs a clone, not an sdist.")
        if from_sdist or editable:
            return
        for file in sorted((folder.parent / "selor").rglob("*")):
            name = file.relative_to(folder.parent).as_posix()
            if file.is_file() and not self.build_config.path_is_excluded(name):
                build_data["force_include"][str(file)] = name
