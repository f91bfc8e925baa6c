"""Parse numbers as people write them: either decimal mark, thousands marks, signs and units."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.columns.cells import STORED, Parsed

POINT, COMMA = ".", ","
CURRENCY = "[$€£¥₹₩₽₺]"
PLAIN_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# Any character beyond ASCII but a digit, a dash or a word of its own. A wrong guess of the encoding
# turns a sign such as £ into one of them.
FOREIGN_SIGN = (
    "[\u0080-\u065f\u066d-\u06ef\u06fa-\u0965\u0e00-\u0e4f\u2016-\u2211\u2213-\u25b1\uff61-\uffe6]"
)
_SIGNS = str.maketrans("−–’٫٬％，．－＋\u2009", "--'.,%,.-+ ")


@dataclass(frozen=True)
class Numbers(Parsed):
    """Each value as read with a decimal point and with a decimal comma."""

    percent: NDArray[np.bool_]


def _pattern(decimal: str, thousands: str) -> str:
    point, group = re.escape(decimal), re.escape(thousands)
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    lakhs = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = f"[0-9]+|{grouped}|{lakhs}" if decimal == POINT else f"[0-9]+|{grouped}"
    return rf"[-+]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


def ascii_digits(values: pd.Series) -> pd.Series:
    """Rewrite the digits and signs of other scripts in ASCII."""
    foreign = values.str.contains(rf"[^\x00-\x7f{STORED}]") & (values.str.len() < 50)
    if not foreign.any():
        return values
    spelt = [
        re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), value.translate(_SIGNS))
        for value in values[foreign]
    ]
    return values.mask(foreign, pd.Series(spelt, index=values.index[foreign], dtype="str"))


def _read(values: pd.Series, decimal: str, thousands: str) -> NDArray[np.float64]:
    valid = values.where(values.str.fullmatch(_pattern(decimal, thousands)))
    digits = valid.str.replace(f"^[+]|[{thousands} ']", "", regex=True).str.replace(decimal, ".")
    # Arrow rounds to the nearest float; pandas' own parser can be off in the last digit.
    floats = digits.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)


def read_numbers(values: pd.Series) -> Numbers:
    """Read distinct strings as numbers. A percentage is a fraction, as spreadsheets store it."""
    stored = values.str.startswith(STORED).to_numpy()
    values = ascii_digits(values.str.removeprefix(STORED).where(values.str.len() < 50, ""))
    percent = values.str.endswith("%").to_numpy()
    if not values.str.fullmatch(PLAIN_NUMBER).all():
        values = values.str.replace(rf" ?%$| ?{CURRENCY}$", "", regex=True)
        values = values.str.replace(rf"^([-+(]?){CURRENCY} ?", r"\1", regex=True)
        values = values.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    scale = np.where(percent, 100.0, 1.0)
    point = _read(values, POINT, COMMA) / scale
    comma = np.where(stored, point, _read(values, COMMA, POINT) / scale)
    return Numbers({POINT: point, COMMA: comma}, percent)


def read_bounds(values: pd.Series) -> Numbers:
    """Read ">100" and "90+" as their bounds, and "<1" as half of it, as laboratories do."""
    is_bound = values.str.contains(r"^[<>≤≥]|\d ?\+$")
    bare = values.where(is_bound, "").str.replace(r"^[<>≤≥]=? ?| ?\+$", "", regex=True)
    numbers, is_below = read_numbers(bare), values.str.contains("^<[^=]").to_numpy()
    readings = {
        mark: np.where(is_below, np.where(bounds > 0, bounds / 2, bounds - 1), bounds)
        for mark, bounds in numbers.by_convention.items()
    }
    return Numbers(readings, numbers.percent)


def common_unit(values: pd.Series) -> str:
    """Return the unit that follows all of these numbers, as in "39.1 mm" and "48m2", or ""."""
    first = next(iter(values), "")
    match = re.fullmatch(
        rf"[-+]?[\d.,]+(?: \d[\d.,]*)*( ?(?:[^\W\d]|{FOREIGN_SIGN})(?:[\w/]|[^ -~]){{0,9}}\.?)",
        first,
    )
    unit = match[1].strip() if match else ""
    is_number = re.fullmatch(PLAIN_NUMBER, first) or re.search(r"\d{3}", unit)  # as in 12ÿ000
    if not match or is_number or not values.str.endswith(unit).all():
        return ""
    numbers = values.str.removesuffix(unit).str.rstrip()
    return match[1] if read_numbers(numbers).readable.all() else ""


def unit_like(unit: str, values: pd.Series) -> str:
    """Return how these numbers spell a unit, if only its characters beyond ASCII differ."""
    letters = unit.encode("ascii", "ignore")
    for end in values.str.replace(r"^[-+]?[\d.,' ]+", "", regex=True).unique():
        # A code page of two bytes may take the next letter into the character.
        if not end.isascii() and len({end.encode("ascii", "ignore"), letters} - {b""}) < 2:
            return str(end)
    return unit


def common_sign(values: pd.Series) -> str:
    """Return the character beyond ASCII that stands before most of these numbers, or ""."""
    signs = values[:1000].str.extract(rf"^[-+(]?({FOREIGN_SIGN}) ?[-.,]?\d")[0]
    return (
        str(signs.dropna().iloc[0])
        if signs.nunique() == 1 and signs.count() > len(signs) / 2
        else ""
    )


def has_codes(values: pd.Series) -> bool:
    """Whether digits would be lost as numbers: leading zeros, or more than a float holds."""
    padded = values.str.fullmatch(rf"0[0-9]+|{STORED}?[0-9]{{17,}}")
    return bool(padded.sum() > values.str.contains("[0-9][.,][0-9]*[1-9]").sum())


def likely_mark(values: pd.Series, numbers: Numbers, delimiter: str | None) -> tuple[str, bool]:
    """Guess the decimal mark where no value proves one, and say if the guess needs no notice."""
    ambiguous = values[numbers.ambiguous]
    written = COMMA if ambiguous.str.contains(COMMA, regex=False).any() else POINT
    other = POINT if written == COMMA else COMMA
    if values.str.fullmatch("-?[0-9]{4,}").any():  # thousands go unmarked here
        return written, True
    # Bare whole numbers show that decimals are not padded, so these would not all have 3 digits.
    are_thousands = len(ambiguous) >= 20 and values.str.fullmatch(STORED + "?-?[0-9]{1,3}").any()
    if delimiter == ",":
        return POINT, written == POINT and not are_thousands
    if are_thousands:
        return other, False
    return (written if delimiter == ";" else POINT), written == POINT and delimiter != ";"


def narrowed(floats: NDArray[np.float64]) -> NDArray[np.float64] | NDArray[np.int64]:
    """Convert to integers if every number is whole and none is missing."""
    whole = (np.abs(floats) <= 2**53) & (floats == np.round(floats))
    return floats.astype(np.int64) if whole.all() else floats
