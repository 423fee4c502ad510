"""Keeps a site's wiring as its cable list, and adds to that list what new nodes need."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rackwright.base.errors import RackwrightError
from rackwright.fabric.cable_list import as_csv, cable_rows
from rackwright.plan import Plan, make_plan
from rackwright.plan.growth import cables_to_add
from rackwright.plan.wiring import Cable
from rackwright.site import InvalidSiteError, load_site
from rackwright.site.cables import TABLE
from rackwright.site.fabric import LEVELS
from rackwright.site.load import CABLES


class Frozen(NamedTuple):
    file: Path
    text: str | None
    """What the file is to hold. None if it is a workbook, or if there is nothing to add."""
    cables: list[dict[str, object]]
    """The rows that are new in it."""
    switches: list[str]


def _with_list(plan: Plan, file: Path, text: str) -> Plan:
    """The site as it would be, with its folder left as it is."""
    with tempfile.TemporaryDirectory() as scratch:
        for path in plan.site.folder.iterdir():
            if path != file:
                Path(scratch, path.name).symlink_to(path)
        Path(scratch, file.name).write_text(text, encoding="utf-8")
        try:
            return make_plan(load_site(scratch))
        except InvalidSiteError as error:
            problems = str(error).replace(scratch, str(plan.site.folder))
            raise RackwrightError(f"nothing was written, since the site would have problems:\n{problems}") from None


def _require_same(before: Plan, after: Plan, added: list[Cable]) -> None:
    """A list names no level and no split port, and may have no column for the speed."""
    for name, switch in before.wiring.switches.items():
        if (level := after.wiring.switches[name].level) != switch.level:
            raise RackwrightError(
                f"nothing was written, since the list would make {name} a {LEVELS[level]}. "
                f"Give it `level: {LEVELS[switch.level]}` under infiniband.switches in cluster.yml."
            )
        if after.wiring.switches[name].split_ports and not (switch.split_ports or added):
            raise RackwrightError(
                f"nothing was written, since the list would split ports of {name}. "
                "Add `split_ports: false` under 'fabric' in cluster.yml."
            )
    for cable in added:
        if after.wiring.cable_at[cable.a].rate != cable.rate:
            raise RackwrightError(
                f"nothing was written, since the list cannot say that {cable.a} is {cable.rate}. Add a speed column."
            )


def freeze(plan: Plan) -> Frozen:
    """Work out the list. The caller writes it."""
    if plan.site.cable_list is None:
        file, rows = plan.site.folder / CABLES, cable_rows(plan)
        _require_same(plan, _with_list(plan, file, text := as_csv(rows)), [])
        return Frozen(file, text, rows, list(plan.wiring.switches))
    file, listed = TABLE.files(plan.site.folder)[0], plan.site.cable_list
    if not (added := cables_to_add(plan)):
        return Frozen(file, None, [], [])
    grown = make_plan(replace(plan.site, cable_list=listed._replace(cables=listed.cables + [c[:3] for c in added])))
    rows = cable_rows(grown)[len(listed.cables) :]
    switches = [name for name in grown.wiring.switches if name not in plan.wiring.switches]
    if file.suffix.lower() != ".csv":
        return Frozen(file, None, rows, switches)
    _require_same(plan, _with_list(plan, file, text := TABLE.extended(file, rows)), added)
    return Frozen(file, text, rows, switches)
