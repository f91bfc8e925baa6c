"""The classifiers under `custom_methods`, imported and checked before any job runs."""

import inspect
import pkgutil
import sys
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


def described(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Add to the entry whether it explains, and its file's checksum, so that edits rerun it."""
    explains = hasattr(new_classifier(name, entry), "explain")
    file = getattr(inspect.getmodule(_import_factory(name, entry["estimator"])), "__file__", None)
    return entry | {"name": name, "explains": explains, "checksum": file and sha256(file)}
