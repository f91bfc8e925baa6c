"""Find the sheets that raters returned. Light enough to import while the workflow is parsed."""

from pathlib import Path

from selor.errors import InputError
from selor.io.files import PathLike

STUDIES = ("table6", "table10", "table12", "table13")
_SHEET_SUFFIXES = {".xlsx", ".csv", ".tsv", ".xls", ".xlsm", ".ods", ".numbers"}


def _sheets_in(folder: Path) -> list[Path]:
    """Spreadsheets, without lock files. Formats we cannot read count, so that they are refused."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SHEET_SUFFIXES and not path.name.startswith((".", "~$"))
    )


def returned_files(ratings_dir: PathLike | None, study: str) -> list[Path]:
    """The sheets in `<ratings_dir>/<study>/`; none if there is no `ratings_dir`.

    A mistyped or misplaced folder is an error: otherwise the paper's ratings would take the
    place of the user's.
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
