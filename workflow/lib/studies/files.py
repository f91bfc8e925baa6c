"""Find the sheets that raters returned. The Snakefile imports this, so it must load fast."""

from pathlib import Path

from selor.errors import InputError
from selor.io.files import PathLike

STUDIES = ("table6", "table10", "table12", "table13")
_SHEET_SUFFIXES = {".xlsx", ".csv", ".tsv", ".xls", ".xlsm", ".ods", ".numbers"}


def _sheets_in(folder: Path) -> list[Path]:
    """List spreadsheets but not lock files. Include unreadable formats, so they are refused."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SHEET_SUFFIXES and not path.name.startswith((".", "~$"))
    )


def returned_files(ratings_dir: PathLike | None, study: str) -> list[Path]:
    """List the sheets in `<ratings_dir>/<study>/`, or none if there is no `ratings_dir`.

    A mistyped or misplaced folder is an error, since otherwise the paper's ratings would silently
    replace the user's.
    """
    if not ratings_dir:
        return []
    folder = Path(ratings_dir).expanduser()
    if not folder.is_dir():
        raise InputError(f"ratings_dir is {folder}, which is not a folder. Check the path.")
    for path in _sheets_in(folder):
        if path.relative_to(folder).parts[0] not in STUDIES:
            raise InputError(
                f"{path} belongs to no study. Move it out of {folder}, or into one of its "
                f"folders {', '.join(STUDIES)}."
            )
    return _sheets_in(folder / study)
