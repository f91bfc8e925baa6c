"""Split delimited text into records, finding the delimiter and the use of quotes."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from selor.columns.names import squeeze
from selor.errors import InputError
from selor.io import limits
from selor.io.header import Record, is_number
from selor.io.source import Source

# On a tie the earlier wins: commas are common inside cells, tabs are not.
_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SAMPLE_LINES = 500


def records(source: Source, expected: Sequence[str]) -> Iterator[Record]:
    """Yield each record with the line it starts on. `expected` names columns known to be there."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    sample = _sample(source)
    declared = bool(sample) and sample[0].strip().lower()[:-1] == "sep="
    delimiter = sample[0].strip()[-1] if declared else _find_delimiter(sample, expected)
    if not declared and len(expected) != 1 and _is_spaced(sample, delimiter):
        raise InputError(
            "Its columns seem to be separated by spaces, or by spaces and tabs. SELOR takes no "
            "space for a separator, as a cell may hold one. Save it with only commas or only tabs "
            "between the cells."
        )
    source.delimiter = None if delimiter == _ONE_COLUMN else delimiter
    if delimiter in ("\t", _ONE_COLUMN) and not _quotes_pair_up(source, delimiter):
        # Such files are often written without quoting, so a quote is part of the text.
        rows = (line.rstrip("\n").split(delimiter) for line in source.lines())
        return islice(enumerate(rows, 1), declared, None)
    return islice(_split(_noting_indents(source, delimiter), delimiter), declared, None)


def _noting_indents(source: Source, delimiter: str) -> Iterator[str]:
    """Yield the lines, and note any space before a cell, which the CSV reader drops."""
    for line in source.lines():
        if not source.indented and f"{delimiter} " in delimiter + line:
            source.indented = f"{delimiter} " in delimiter + re.sub('"[^"]*"', "x", line)
        yield line


def _sample(source: Source) -> list[str]:
    sample, size = [], 0
    for line in islice(source.lines(), _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > limits.MAX_LINE_CHARACTERS:
            break
    return sample


def _find_delimiter(sample: list[str], expected: Sequence[str]) -> str:
    first = next((line.strip() for line in sample if line.strip()), "")
    if len(expected) == 1 and squeeze(first.strip('"')) == squeeze(expected[0]):
        return _ONE_COLUMN
    best, best_score = _ONE_COLUMN, 0.0
    for delimiter in _DELIMITERS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            parsed = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
            rows.extend(row for row in parsed if len(row) > 1 or "".join(row).strip())
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        count = max(widths.values())
        start = next(i for i, row in enumerate(rows) if len(row) > 1)
        # A first line without the delimiter is a title only if a regular table with its own header
        # follows. Otherwise it names a single column of texts or decimals.
        if start and (
            count < max(2, 0.7 * (len(rows) - start)) or all(map(is_number, rows[start]))
        ):
            continue
        score = (count + (len(rows[0]) > 1) / 2) / len(rows)
        if score > best_score:
            best, best_score = delimiter, score
    return best


def _is_spaced(sample: list[str], delimiter: str) -> bool:
    """Whether spaces, rather than the detected delimiter, split the lines into columns."""
    lines = [line.strip() for line in sample if line.strip() and not line.startswith("#")]
    if len(lines) > 1 and delimiter == "\t" and _mixes_spaces_and_tabs(lines):
        return True
    if len(lines) < 2 or delimiter in lines[0]:
        return False
    mode = Counter(line.count(delimiter) for line in lines).most_common(1)[0][0]
    if mode and any(line.count(delimiter) == mode and not re.search(r"\d", line) for line in lines):
        return False  # a title, and further down the header
    for cell in (r'"[^"]*"|\S+', r"\S+(?: \S+)*"):  # single spaces, or aligned with several
        widths = Counter(len(re.findall(cell, line)) for line in lines)
        width, count = widths.most_common(1)[0]
        named = len(re.findall(cell, lines[0]))  # R leaves out the header of its row names
        if named > 1 and width - named in (0, 1) and count >= 0.8 * (len(lines) - 1):
            return True
    return False


def _mixes_spaces_and_tabs(lines: list[str]) -> bool:
    """Whether the lines have one word for each column name, but tabs alone do not separate them."""
    names, *rows = (re.findall(r'"[^"]*"|\S+', line) for line in lines)
    even = [line for line, row in zip(lines[1:], rows, strict=True) if len(row) == len(names)]
    if len(even) < 0.9 * len(rows):
        return False
    if any(line.count("\t") != lines[0].count("\t") for line in even):
        return True
    # Spaces between numbers, other than before a group of thousands
    joined = re.compile(r"(^|\t)-?[\d.,]+( {2,}| (?!\d{3}\b))-?[\d.,]+( |\t|$)")
    return sum(bool(joined.search(line)) for line in even) > len(even) / 2


def _quotes_pair_up(source: Source, delimiter: str) -> bool:
    try:
        deque(csv.reader(source.lines(), delimiter=delimiter, strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    latest = ""

    def remembered() -> Iterator[str]:
        nonlocal latest
        for latest in lines:  # noqa: UP028
            yield latest

    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    while True:
        try:
            for row in reader:
                yield start, row
                start = reader.line_num + 1
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.too_long(start) from error
            mended = _mend(latest, delimiter) if reader.line_num == start else None
            if mended is None:
                raise InputError(
                    f"Line {start} opens a quote that is not closed at the end of a cell. "
                    'Close it, and write a quote inside a cell twice ("").'
                ) from error
            yield start, mended
            start += 1


def _mend(line: str, delimiter: str) -> list[str] | None:
    """Split one line that has text after a closing quote, or quotes escaped by backslashes."""
    escape = "\\" if '\\"' in line else None
    ended = line.rstrip("\n") + "\n"
    row = next(csv.reader([ended], delimiter=delimiter, skipinitialspace=True, escapechar=escape))
    return None if row[-1].endswith("\n") else row
