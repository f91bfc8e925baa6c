#!/usr/bin/env bash
# Snakemake runs this in the new environment. It appends its own packages to every script's path,
# where they would stand in for any that selor.yaml lacks, so imports are made to pass them over.
set -euo pipefail

packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cat >"$packages/sitecustomize.py" <<'PYTHON'
import sys
from importlib.machinery import PathFinder


class OwnPackagesOnly(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if path is None and name != "selor" and not name.startswith("snakemake"):
            path = [
                folder
                for folder in sys.path
                if folder.startswith(sys.prefix)
                or not folder.endswith(("site-packages", "dist-packages"))
            ]
        return super().find_spec(name, path, target)


sys.meta_path[sys.meta_path.index(PathFinder)] = OwnPackagesOnly
PYTHON
