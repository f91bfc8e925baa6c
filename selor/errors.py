"""The error that bad input raises, and helpers that word it."""

import difflib
import importlib.util
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Something the user can fix. The message names the cause and the fix."""


def suggest(name: object, options: Iterable[object]) -> str:
    """Return a sentence that offers the valid names closest to a mistaken one."""
    by_folded = {str(option).casefold(): str(option) for option in options}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=3, cutoff=0.5)
    if nearest:
        return f"Did you mean {' or '.join(repr(by_folded[match]) for match in nearest)}?"
    shown = ", ".join(repr(option) for option in list(by_folded.values())[:12])
    return f"Choose from {shown}{', ...' if len(by_folded) > 12 else '.'}"


def require_full(module: str, extra: str = "") -> None:
    """Raise an error with install instructions if a package that selor-core omits is missing."""
    if importlib.util.find_spec(module) is None:
        target = f'".[{extra}]"' if extra else "."
        raise InputError(
            f"This needs the package {module!r}, which selor-core leaves out. In SELOR's source "
            f"folder, run: pip uninstall selor-core && pip install {target}"
        )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        from importlib import metadata  # imported here, as it would slow `selor --help`

        folder = "./core" if any(metadata.distributions(name="selor-core")) else "."
        raise InputError(
            f"This needs the package {module.partition('.')[0]!r}, which is not installed. "
            f"It comes with the extra {extra!r}: in SELOR's source folder, run "
            f'pip install "{folder}[{extra}]"'
        ) from error
