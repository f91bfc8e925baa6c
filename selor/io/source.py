"""Open a file: unpack it, tell its format from its content, and decode its text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import chardet

from selor.errors import InputError, suggest
from selor.io import limits
from selor.io.files import PathLike

_BLOCK = 2**20
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # known for sure, so they need no notice
_WIDE = ("utf-16-le", "utf-16-be")
# Given all the encodings that it knows, chardet mistakes more short files for a rare code page.
CODE_PAGES = (
    *("iso8859-2", "mac-roman", "gb18030", "big5"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
)
_ENCODINGS = (*_UNICODE, *_WIDE, *CODE_PAGES)
_BEYOND_ASCII = re.compile(
    rb"[\x80-\xff]|\x00.?[\x00-\x08]"
)  # in UTF-16, every other byte may be zero
_FOREIGN_CELL = re.compile(r'[^\t\n\r;,|"]{0,20}[^\x00-\x7f][^\t\n\r;,|"]{0,20}')
_ENCODING_ADVICE = "name its encoding with --encoding, or save it as UTF-8."
JSON_ASIDE = r"(?:#|//|```).*"  # a comment, or the fence of a Markdown code block
_SAVE_AS = "Save the table as CSV, TSV, Parquet, JSON Lines or xlsx."


@dataclass
class Source:
    """An unpacked file that can be read more than once, and what is known about it so far."""

    file: IO[bytes]
    packed_size: int
    named_encoding: str | None = None
    usual_encoding: str | None = None  # used instead of a guess if the file is not Unicode
    known: str = ""  # names and categories that it should hold, and its code page must spell
    sheet: str | None = None
    needed: Sequence[str] = ()  # names that tell which sheet counts
    wanted: Sequence[str] = ()  # names that tell which of two header rows counts
    delimiter: str | None = None
    indented: bool = False  # whether any cell has spaces before it
    # By column, the cells that cleaning changed. They are collected only if this is a dict.
    uncleaned: dict[str, dict[str, str]] | None = None
    guessed: bool = False  # whether the encoding may be wrong
    rows: int = 0  # the number of rows, if it is known before reading them
    notices: list[str] = field(default_factory=list)
    _before: bytes = b""  # the start of the first cell that is not ASCII

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def head(self, size: int) -> bytes:
        self.file.seek(0)
        return self.file.read(size)

    @cached_property
    def format(self) -> str:
        """One of "parquet", "xlsx", "json" and "delimited"."""
        head = self.head(8)
        if head.startswith(b"PAR1\x15"):
            return "parquet"
        if head.startswith(b"PK\x03\x04"):
            return "xlsx"
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"This is an old (.xls) or password-protected workbook. {_SAVE_AS}")
        if re.match(r"(?i)<(!doctype|html|\?xml)|%PDF", self.start):
            raise InputError(f"This is a web page, XML or PDF, not a table. {_SAVE_AS}")
        statements = (line for line in self.lines() if line.strip()[:1] not in ("", "%"))
        if self.start[:1] in "%@" and re.match(r"(?i)\s*@relation\s", next(statements, "")):
            raise InputError(f"This is an ARFF file, which SELOR does not read. {_SAVE_AS}")
        is_json = re.match(rf'({JSON_ASIDE}\n\s*)*(\[\s*)?\{{\s*["}}]', self.start)
        return "json" if is_json else "delimited"

    @cached_property
    def start(self) -> str:
        """The beginning of the text."""
        return self.head(4096).decode(self.encoding, "ignore").removeprefix("\ufeff").lstrip()

    @cached_property
    def encoding(self) -> str:
        sample = self._scan()
        if self.named_encoding:
            return self.named_encoding
        pages = [p for p in CODE_PAGES if self.known.encode(p, "ignore").decode(p) == self.known]
        possible = (*_UNICODE, *_WIDE, *(pages if pages[1:] else CODE_PAGES))  # GB18030 spells all
        name = chardet.detect(sample, include_encodings=possible, compat_names=False)["encoding"]
        if name is None:
            raise InputError(f"This is a binary file, not a table. {_SAVE_AS}")
        if name not in _UNICODE:
            self.guessed = name not in _WIDE
            remembered = self.guessed and self.usual_encoding
            name = remembered or name
            cell = _FOREIGN_CELL.search((self._before + sample).decode(name, "replace"))
            self.note(
                f"Read the file as {name.replace('cp125', 'Windows-125')}"
                + (", as at fit" if remembered else "")
                + (f", which gives {cell[0].strip()!r}" if cell and self.guessed else "")
                + f". If letters look wrong, {_ENCODING_ADVICE}"
            )
        return name

    @property
    def code_page(self) -> str | None:
        """The encoding of a text that is not Unicode."""
        text = self.format in ("json", "delimited")
        name = codecs.lookup(self.encoding).name if text else "utf"
        return None if name.startswith(("utf", "ascii")) else name

    def _scan(self) -> bytes:
        """Check the unpacked size, count the rows, and return the part that shows the encoding."""
        self.file.seek(0)
        sample, lines, countable = b"", 0, True
        for block in iter(partial(self.file.read, _BLOCK), b""):
            limits.check_packing(self.file.tell(), self.packed_size)
            lines += block.count(b"\n")
            countable &= not any(mark in block for mark in (b'"', b"\n\n", b"\x00"))
            if sample:
                sample += block[: _BLOCK - len(sample)]
            elif first := _BEYOND_ASCII.search(block):
                sample = block[first.start() // 4 * 4 :]  # UTF-32 has four bytes to a character
                self._before = block[max(0, first.start() - 20) : first.start() // 4 * 4]
        self.rows = lines - 1 if countable else 0
        return sample

    def lines(self, longest: int = limits.MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Yield the decoded lines, with every kind of line ending turned into a line feed."""
        encoding, number = self.encoding, 0
        self.file.seek(0)
        text = io.TextIOWrapper(self.file, encoding)
        try:
            for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
                if len(line) == longest:
                    raise limits.too_long(number)
                yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # text is decoded many lines ahead
                number += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"Line {number + 1} is not valid {encoding}. Mend that line, {_ENCODING_ADVICE}"
            ) from error
        finally:
            if not self.file.closed:
                text.detach()


def _check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError("This is a folder. Name the table's file.")
    if not path.exists():
        names = sorted(p.name for p in path.parent.glob("*") if p.is_file())
        raise InputError(
            f"No such file. {suggest(path.name, names) if names else 'Check the path.'}"
        )


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name, "ignore")
    except (LookupError, ValueError) as error:
        raise InputError(f"{name!r} is not a text encoding. {suggest(name, _ENCODINGS)}") from error


@contextmanager
def open_source(path: PathLike, encoding: str | None = None, **known: Any) -> Iterator[Source]:
    """Open a table's file. Every refusal raised inside the block starts with the path."""
    path = Path(path).expanduser()
    if encoding is not None:
        _check_encoding(encoding)
    try:
        _check_exists(path)
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            source = Source(file, file.seek(0, io.SEEK_END), encoding, **known)
            head = source.head(8)
            for magic, unpack in _UNPACKERS.items():
                if re.match(magic, head):
                    file.seek(0)
                    source.file = stack.enter_context(unpack(file))
            if source.sheet is not None and source.format != "xlsx":
                raise InputError("This is no workbook, so it has no sheets. Leave out --sheet.")
            yield source
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: The file cannot be read ({cause}). Check that it is complete and readable."
        ) from error
