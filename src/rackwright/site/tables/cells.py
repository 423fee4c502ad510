"""What spreadsheets and copying do to a cell: what can be undone, and what must be refused."""

import re
import unicodedata

LOST_DIGITS = (
    "A spreadsheet took it for a number and lost digits. Format the column as text and paste it again from the original"
)
UNCALCULATED = "=(a formula)"
"""Stands for a workbook's formula that was saved without its value."""
EXACT_DIGITS = 15
"""A spreadsheet rounds a number that has more."""

_AS_TEXT = re.compile(r"""^="(.*)"$|^'(.*?)'?$""")  # ="0012" and '0012 are how spreadsheets keep a number as text.
_PUNCTUATION = str.maketrans(dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-") | dict.fromkeys("\u2018\u2019", "'"))
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DAMAGE = {
    "formula": "It was saved without its value. Open the workbook in a spreadsheet, and save it again",
    "error": "That is a spreadsheet's error in place of a value. Put the value in, or empty the cell",
    "number": LOST_DIGITS,
    "date": "A spreadsheet took it for a date or time. Format the column as text and paste it again from the original",
}
_DAMAGED = re.compile(
    rf"(?P<formula>{re.escape(UNCALCULATED)})"
    r"|(?P<error>#(N/A|NV|N/D|(NAME|NOM)\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR|WERT|BEZUG|ZAHL|VALEUR)!)"
    r"|Err:\d{3})"
    r"|(?P<number>\d[.,]\d+E[+-]?\d+|\dE\+\d+)"
    rf"|(?P<date>(\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}|\d\d?/\d\d?/\d\d)([ T][\d:.]+)?|\d\d?:\d\d:\d\d"
    rf"|\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d)",
    re.IGNORECASE,
)
_NOT_KNOWN = re.compile(
    r"-+|\?+|n[/.]?a\.?|nan|none|null|tb[acd]|unknown|pending|not specified|to be filled by o\.e\.m\.|default string",
    re.IGNORECASE,
)
_FORMATTED_NUMBER = re.compile(r"([1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})+|\d+)(?:[.,]00?)?")


def plain(cell: str) -> str:
    """A cell's text without padding, invisible characters, typographic forms and a spreadsheet's marks for text."""
    if not cell.isascii():
        visible = (letter for letter in unicodedata.normalize("NFKC", cell) if unicodedata.category(letter) != "Cf")
        cell = "".join(visible).translate(_PUNCTUATION)
    cell = cell.strip()
    return unmarked(cell).strip() if cell.startswith(("=", "'")) else cell


def unmarked(cell: str) -> str:
    return _AS_TEXT.sub(r"\1\2", cell)


def marked(cell: str) -> str:
    """The cell in a form that no spreadsheet runs as a formula. ``plain`` undoes it."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def without_exponent(cell: str) -> str:
    """Write 1.234E+3 as 1234. A number that lacks any of its digits stays as it is."""
    number = re.fullmatch(r"([1-9])[.,](\d+)[Ee]\+(\d\d?)", cell)
    return number[1] + number[2] if number and len(number[2]) == int(number[3]) < EXACT_DIGITS else cell


def damage(cell: str) -> str | None:
    """The remedy, if a spreadsheet has put something else in place of the cell's value."""
    match = _DAMAGED.fullmatch(cell)
    return next(remedy for kind, remedy in _DAMAGE.items() if match[kind]) if match else None


def is_placeholder(cell: str) -> bool:
    """Whether the cell says that its value is not known, as N/A and TBD do."""
    return bool(_NOT_KNOWN.fullmatch(cell))


def unformatted(cell: str) -> str:
    """Turn 1,660,223 and 1660223.0 into 1660223, and leave other text alone. Raise ValueError if digits are lost."""
    if re.fullmatch(r"\d+,\d+|[1-9]\d{0,2}\.\d{3}", cell) and not _FORMATTED_NUMBER.fullmatch(cell):
        raise ValueError("A spreadsheet took it for a number, and its separator may be a decimal mark. Type it as text")
    if cell.isdecimal() or not (number := _FORMATTED_NUMBER.fullmatch(cell)):
        return cell
    digits = re.sub(r"\D", "", number[1])
    if len(digits) > EXACT_DIGITS:
        raise ValueError(LOST_DIGITS)
    return digits
