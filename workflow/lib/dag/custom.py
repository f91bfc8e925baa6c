"""The classifiers under `custom_methods`, imported and checked before any job runs."""

import ast
import inspect
import pkgutil
import sys
import sysconfig
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from selor.errors import InputError
from selor.io.files import sha256


def _import_factory(name: str, path: str) -> Any:
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Config key custom_methods.{name}.estimator: cannot import {path!r} ({error}). Write "
            '"module:Class", for a module that is installed or lies in the working folder.'
        ) from error


def new_classifier(name: str, entry: dict[str, Any]) -> Any:
    """Build an unfitted classifier from an entry's `estimator` and `params`."""
    from sklearn.base import is_classifier  # slow to import, and most runs have no such entry

    make = _import_factory(name, entry["estimator"])
    try:
        classifier = make(**entry.get("params", {}))
    except TypeError as error:
        raise InputError(
            f"Config key custom_methods.{name}: {error}. Check its estimator and its params."
        ) from error
    if not (hasattr(classifier, "__sklearn_tags__") and is_classifier(classifier)):
        raise InputError(
            f"Config key custom_methods.{name}.estimator: {entry['estimator']!r} is not a "
            "scikit-learn classifier. Derive it from ClassifierMixin and BaseEstimator."
        )
    return classifier


def _imported_files(module: str, roots: list[Path], seen: set[Path]) -> None:
    """Add to `seen` a module's files under `roots`, and those of all that they import."""
    parts = module.split(".")
    for root, size in product(roots, range(1, len(parts) + 1)):
        path = root.joinpath(*parts[:size])
        for file in {path.with_name(f"{path.name}.py"), path / "__init__.py"} - seen:
            if not file.is_file():
                continue
            seen.add(file)
            package = parts[: size - (file.name != "__init__.py")]
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    level, source = getattr(node, "level", 0), getattr(node, "module", None)
                    start = package[: len(package) + 1 - level] if level else []
                    for alias in node.names:
                        name = ".".join(filter(None, [*start, source, alias.name]))
                        _imported_files(name, roots, seen)


@cache
def _code_checksum(name: str, estimator: str) -> list[str]:
    """Hash the estimator's module, and what it imports from outside the installed packages."""
    module = inspect.getmodule(_import_factory(name, estimator))
    files = {Path(file)} if (file := getattr(module, "__file__", None)) else set()
    installed = [
        Path(folder) for folder in sysconfig.get_paths().values() if "lib" in folder.lower()
    ]
    roots = [Path(folder).resolve() for folder in sys.path]
    roots = [root for root in roots if not any(map(root.is_relative_to, installed))]
    imported: set[Path] = set()
    _imported_files(estimator.partition(":")[0], list(dict.fromkeys(roots)), imported)
    return sorted(set(map(sha256, files | imported)))


def described(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Return what a fit depends on: the entry, whether it explains, and its code's checksums."""
    explains = hasattr(new_classifier(name, entry), "explain")
    fitted = {key: value for key, value in entry.items() if key not in ("label", "gpu")}
    checksum = _code_checksum(name, entry["estimator"])
    return fitted | {"name": name, "explains": explains, "checksum": checksum}
