"""Refuses a workbook that would take too much time or memory, before openpyxl loads it."""

import io
import zipfile
from contextlib import suppress
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax
from openpyxl.utils import range_boundaries

MAX_BYTES = 64 * 2**20
"""Of the file, and of all that it unpacks to."""
MAX_TAGS = 2_000_000
MAX_DEPTH = 64
MAX_WORKSHEETS = 256
MAX_SPANNED = 100_000
_LAST_ROW, _LAST_COLUMN = 2**20, 2**14


class TooLargeError(Exception):
    """Its text is the limit that was passed."""


def _at_most(limit: int, found: int, of: str) -> None:
    if found > limit:
        raise TooLargeError(f"{limit:,} {of}")


class _Measure(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.depth = self.worksheets = self.spanned = 0

    def startDocument(self) -> None:
        self.depth = 0

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.depth += 1
        _at_most(MAX_DEPTH, self.depth, "levels of XML")
        tag = name.rpartition(":")[2]
        if tag == "sheet":
            self.worksheets += 1
            _at_most(MAX_WORKSHEETS, self.worksheets, "worksheets")
        elif tag in ("mergeCell", "hyperlink", "comment") and "ref" in attrs:
            # openpyxl makes an object for each cell of such a range.
            left, top, right, bottom = range_boundaries(attrs["ref"])
            columns, rows = (right or _LAST_COLUMN) - (left or 1), (bottom or _LAST_ROW) - (top or 1)
            self.spanned += (abs(columns) + 1) * (abs(rows) + 1) - 1
            _at_most(MAX_SPANNED, self.spanned, "merged cells")

    def endElement(self, name: str) -> None:
        self.depth -= 1


def check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise TooLargeError(f"{MAX_BYTES // 2**20} MiB unpacked")
        if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile("no spreadsheet compresses this way")
        parts = []
        for member in members:
            with archive.open(member) as part:
                parts.append(part.read(member.file_size + 1))  # The stated size may be false.
    _at_most(MAX_TAGS, sum(part.count(b"<") for part in parts), "XML tags, or about 400,000 cells")
    measure = _Measure()
    for content in parts:
        with suppress(SAXParseException):  # A picture, or damage that openpyxl will report.
            defusedxml.sax.parseString(content, measure)
