"""The largest input that is read. Past a limit, a file is refused before it fills the memory."""

from selor.errors import InputError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 100
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000
MAX_BYTES = 4 * 2**30
# Real tables compress to about a tenth. The ratio is not checked for small files.
MAX_PACKING_RATIO = 200
ANY_RATIO_BYTES = 256 * 2**20


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"There are more rows than the limit of {MAX_ROWS:,}. Use a sample.")


def check_columns(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns, more than the limit of {MAX_COLUMNS:,}. "
            "Remove those that the model does not need."
        )


def check_size(unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(
            f"The unpacked size is over the limit of {MAX_BYTES / 2**30:g} GiB. Use a sample."
        )


def check_packing(unpacked: int, packed: int) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(
            f"The unpacked size is over the limit of {MAX_PACKING_RATIO} times the file's size. "
            "If it is a real table, save it as plain CSV."
        )


def too_long(line: int) -> InputError:
    return InputError(
        f"Line {line} is over the length limit of {MAX_CELL_CHARACTERS:,} characters a cell and "
        f"{MAX_LINE_CHARACTERS:,} a line. Shorten the text, or close a quote that is left open."
    )
