"""Open a file as bytes: unpack it, and tell its format from its content."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from selor.errors import InputError, suggest
from selor.io.files import PathLike
from selor.io.reading import limits
from selor.io.reading.encodings import legacy_encoding, wide_encoding

_BLOCK = 2**20
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
JSON_ASIDE = r"(?:#|//|```).*"  # a comment, or the fence of a Markdown code block
_SAVE_AS = "Save the table as CSV, TSV, Parquet, JSON Lines or xlsx."


@dataclass
class Source:
    """An unpacked file that can be read more than once, and what reading it has found."""

    path: Path
    file: IO[bytes]
    packed_size: int
    delimiter: str | None = None
    rows: int = 0  # where it is known before reading them
    notices: list[str] = field(default_factory=list)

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
        start = self.head(4096).decode(self.encoding, "ignore").lstrip()
        if re.match(r"(?i)<(!doctype|html|\?xml)", start):
            raise InputError(f"This is a web page or an XML document, not a table. {_SAVE_AS}")
        is_json = re.match(rf'({JSON_ASIDE}\n\s*)*(\[\s*)?\{{\s*["}}]', start)
        return "json" if is_json else "delimited"

    @cached_property
    def encoding(self) -> str:
        head = self.head(_BLOCK // 16)
        if wide := wide_encoding(head):
            return wide
        controls = len(re.findall(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]", head))
        if controls > 0.05 * len(head) or head.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff")):
            raise InputError(f"This is a binary file, not a table. {_SAVE_AS}")
        if (fault := self._first_fault()) is None:
            return "utf-8-sig"
        encoding = legacy_encoding(*fault)
        name = encoding.replace("cp125", "Windows-125")
        self.note(
            f"The file is not UTF-8; read it as {name}. If letters look wrong, save as UTF-8."
        )
        return encoding

    def _first_fault(self) -> tuple[bytes, int] | None:
        """The first block that is not UTF-8, and the line of the fault."""
        self.file.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")()
        line, quoted = 1, False
        for block in iter(partial(self.file.read, _BLOCK), b""):
            limits.check_packing(self.file.tell(), self.packed_size)
            try:
                decoder.decode(block)
            except UnicodeDecodeError as error:
                return block, line + block.count(b"\n", 0, error.start)
            line += block.count(b"\n")
            quoted = quoted or b'"' in block or b"\n\n" in block
        self.rows = 0 if quoted else line - 2
        return None

    def lines(self) -> Iterator[str]:
        """The decoded lines, each ending in a plain line feed however the file ends them."""
        encoding = self.encoding
        self.file.seek(0)
        text = io.TextIOWrapper(self.file, encoding)
        longest = limits.MAX_LINE_CHARACTERS
        try:
            for number, line in enumerate(iter(partial(text.readline, longest), ""), 1):
                if len(line) == longest:
                    raise limits.too_long(number)
                yield line
        except UnicodeError as error:
            raise InputError(
                f"The text is not valid {encoding} throughout. Save it as UTF-8."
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


@contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    """Open a table's file. Every refusal raised inside the block starts with the path."""
    path = Path(path).expanduser()
    try:
        _check_exists(path)
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            source = Source(path, file, packed_size=file.seek(0, io.SEEK_END))
            head = source.head(8)
            for magic, unpack in _UNPACKERS.items():
                if re.match(magic, head):
                    file.seek(0)
                    source.file = stack.enter_context(unpack(file))
            yield source
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: The file cannot be read ({cause}). Check that it is complete and readable."
        ) from error
