"""Tell the encoding of a text that is not UTF-8."""

import codecs
import re

from charset_normalizer import from_bytes

from selor.errors import InputError

# UTF-32 comes first because its little-endian mark starts like that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES = 2**17
_CODE_PAGES = [f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)]


def wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    if max(even, odd) > len(head) / 10 + 10 * min(even, odd):
        return encoding if re.search("[\r\n]", head.decode(encoding, "ignore")) else None
    return None


def legacy_encoding(block: bytes, line: int) -> str:
    sample = b"\n".join(row for row in block.splitlines() if not row.isascii())[:_SAMPLE_BYTES]
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if len(re.findall(r"[^\x00-\x7f]", as_utf8)) < 2 * broken:
        # Western text has lone accents among plain letters. Detectors often mistake so few.
        western = sample.decode("cp1252", "replace")
        odd = re.findall(r"[^\x00-\x7f]{4,}|\ufffd|(?<=[a-z])[³¹¿¾¥£Ÿ¼](?=[a-z])", western)
        if "\ufffd" not in odd and len("".join(odd)) <= 0.05 * broken:
            return "cp1252"
        if best := from_bytes(sample, cp_isolation=[*_CODE_PAGES, "gb18030", "big5"]).best():
            return best.encoding
    raise InputError(
        f"Line {line} is not UTF-8, and no other encoding fits the whole file. Save it as UTF-8."
    )
