"""A condition on a table's row, such as `night > 0.8` or `label = bus`."""

import operator
import re
from dataclasses import dataclass
from decimal import Decimal

from rwmeta.errors import Invalid
from rwmeta.steps import cells
from rwmeta.steps.table import plain

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORM = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|==|=|<|>)\s*([^<>=!\s].*?)\s*")


def _number(text: str) -> Decimal | None:
    found = cells.number(text)
    return None if found is None or found.is_nan() else found


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def read(cls, text: str) -> "Condition":
        found = _FORM.fullmatch(text)
        if not found or not plain(found[1]) or re.search(r"[<>=]", found[3]):
            raise Invalid(f"{text!r} is not one condition like 'night > 0.8' or 'label = bus': repeat --where for more")
        if found[2] in _ORDERS and _number(found[3]) is None:
            raise Invalid(f"in {text!r}, {found[3]!r} is not a number")
        return cls(found[1], found[2], re.sub(r"""^(["'])(.*)\1$""", r"\2", found[3]))

    def holds(self, cell: str) -> bool:
        """Numbers are equal by their value, and texts whatever their letter case."""
        number, wanted = _number(cell), _number(self.value)
        if self.sign in _ORDERS:
            if number is None:
                raise Invalid(f"{cell!r} in the column {self.column} is not a number")
            assert wanted is not None
            return bool(_ORDERS[self.sign](number, wanted))
        same = cell.casefold() == self.value.casefold() if number is None else number == wanted
        return same != (self.sign == "!=")
