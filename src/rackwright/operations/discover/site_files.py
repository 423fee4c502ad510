"""The files of a discovered site."""

import re
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from rackwright.acceptance.checks.check import printable
from rackwright.base.errors import RackwrightError
from rackwright.fabric.audit import listing
from rackwright.fabric.cable_list import as_csv
from rackwright.operations.discover.cabling import cable_rows
from rackwright.operations.discover.description import Data, Description
from rackwright.operations.discover.found import Found
from rackwright.site import InvalidSiteError, load_site
from rackwright.site.document import parse
from rackwright.site.hardware import Profile
from rackwright.site.load import CABLES, DESCRIPTION, SHEET
from rackwright.site.problems import refusal, suggest
from rackwright.site.sheet import parse_mac
from rackwright.site.starter import SCHEMA_FILE
from rackwright.site.text import read_text
from rackwright.site.typed import to_cluster

SETTINGS = ("targets", "validation", "mirror", "gpu", "state_url")
"""What a file of settings may give. No machine can say what was bought, or where the state should be."""
_SERIAL = re.compile(r"(?=.*[1-9])[A-Za-z0-9][\w-]{3,63}", re.ASCII)
_LEAST_SITE = {"format": "1", "name": "a", "domain": "a", "state_url": "/a", "networks": {}, "groups": {}}


class SiteFiles(NamedTuple):
    files: dict[str, str]
    notes: list[str]
    left_out: list[str]
    problems: list[str]
    """What `check` refuses in them."""


def read_settings(path: Path) -> Data:
    document = parse(read_text(path), str(path))
    if not isinstance(document.data, dict):
        raise refusal(path, "it holds no keys", f"Give some of {', '.join(SETTINGS)}, as in cluster.yml.")
    given, problems = dict(document.data), list(document.duplicates)
    for key in (key for key in given if key not in SETTINGS):
        remedy = suggest(key, SETTINGS, f"Give only {', '.join(SETTINGS)}.")
        problems.append(document.problem((key,), f"'{key}' is no setting for a discovery", remedy))
    if not problems:
        document.data.update(_LEAST_SITE | given)
        cluster, problems = to_cluster(document)
    if problems:
        raise InvalidSiteError(problems)
    return dict(cluster.model_dump(mode="json", include=set(given), exclude_unset=True))


def _sheet(description: Description) -> list[dict[str, Any]]:
    """A serial number that several nodes have is a placeholder of their firmware's."""
    rows = {name: {"name": name, "mac": None, "serial": None} for name in sorted(description.nodes)}
    for name, facts in description.nodes.items():
        with suppress(ValueError):
            rows[name]["mac"] = parse_mac(description.places[name]["management"].mac or "")
        rows[name]["serial"] = facts["serial"] if _SERIAL.fullmatch(facts.get("serial", "")) else None
    owners = Counter(str(row[key]).lower() for row in rows.values() for key in ("mac", "serial"))
    return [
        row | {key: None for key in ("mac", "serial") if owners[str(row[key]).lower()] > 1} for row in rows.values()
    ]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _as_yaml(data: Data) -> str:
    return str(
        yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120, explicit_start=True)
    )


def _logins(description: Description) -> dict[str, str]:
    """Ansible takes the way that discovery took, so that the same entries of ssh's own settings apply."""
    files = {}
    for name in description.keys:
        own = dict(description.found.logins[name])
        if name in description.nodes and own["ansible_host"] == str(description.places[name]["management"].address.ip):
            del own["ansible_host"]
        if own:
            files[f"host_vars/{name}/connection.yml"] = yaml.safe_dump(own, explicit_start=True)
    return files


def _files(description: Description, settings: Data) -> dict[str, str]:
    data, found = description.data() | settings, description.found
    if description.left_out:
        data["validation"] = data.get("validation", {}) | {"undescribed_hosts": description.left_out}
    files = {SHEET: as_csv(_sheet(description))}
    if found.fabrics and data["layers"]["infiniband"] != "off":
        profiles = {name: Profile.model_validate(profile) for name, profile in data["profiles"].items()}
        hardware = {name: profiles[key.profile] for name, key in description.keys.items()}
        files[CABLES] = as_csv(cable_rows(found, hardware, description.notes))
    if "shared" in data.get("storage", ()) and not {"shared_read_gbytes_s"} <= data.get("targets", {}).keys():
        description.notes.append(
            "Set targets.shared_read_gbytes_s to what was bought. Until then a run is at best partial."
        )
    description.notes += [f"{name} did not answer: {cause}" for name, cause in found.unreachable.items()]
    comments = "".join(f"# - {''.join(filter(str.isprintable, note))}\n" for note in description.notes)
    header = f"# yaml-language-server: $schema={SCHEMA_FILE}\n# Written by `rackwright discover`.\n{comments}"
    return files | _logins(description) | {DESCRIPTION: header + _as_yaml(data)}


def _problems(files: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        for name in files.keys() & {DESCRIPTION, SHEET, CABLES}:
            Path(scratch, name).write_text(files[name], encoding="utf-8")
        try:
            load_site(scratch)
        except InvalidSiteError as error:
            return [str(problem).replace(f"{scratch}/", "") for problem in error.problems]
    return []


def _why_no_node(description: Description) -> str:
    found = description.found
    causes = {
        name: "it needs a name such as gpu01 or head"
        if name in description.places
        else "it has no IPv4 address on Ethernet"
        for name in found.nodes
    }
    said = listing(f"{name}: {cause}" for name, cause in (causes | found.unreachable).items())
    return printable(f"no host can be described. {said}")


def site_files(found: Found, name: str, settings: Data) -> SiteFiles:
    """Groups keep their nodes' own offsets and the gaps in their numbers, unless the subnets are too full for that."""
    for widest_gap in (16, 1):
        try:
            description = Description(found, name, widest_gap)
            if not description.nodes:
                raise RackwrightError(_why_no_node(description))
            files = _files(description, settings)
        except (ValidationError, ValueError) as error:
            raise RackwrightError(f"what the hosts say cannot be described: {error}") from None
        if not (problems := _problems(files)):
            break
    return SiteFiles(files, description.notes, description.left_out, problems)
