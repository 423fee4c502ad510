"""Loads a site's folder."""

from dataclasses import dataclass
from pathlib import Path

from rackwright.site import cables, sheet
from rackwright.site.document import Document, parse
from rackwright.site.model import Cluster
from rackwright.site.problems import InvalidSiteError, Problem, refusal
from rackwright.site.ranges import MAX_NAMES, expand
from rackwright.site.roster import Node, build_roster
from rackwright.site.rules import find_problems
from rackwright.site.rules.subject import Subject
from rackwright.site.site_tables import passwords_in_other_sheets, read_cables, read_nodes, unused_sheets
from rackwright.site.tables.table import known_columns
from rackwright.site.text import read_text
from rackwright.site.typed import to_cluster

DESCRIPTION = "cluster.yml"
SHEET = "nodes.csv"
CABLES = "cables.csv"


@dataclass(frozen=True)
class Site:
    """A site in which ``check`` found no problem."""

    folder: Path
    cluster: Cluster
    nodes: list[Node]
    cable_list: cables.CableList | None = None
    unread: tuple[Problem, ...] = ()
    """The files, worksheets and columns that look as if they were meant for Rackwright, and that it does not use."""

    @property
    def secrets_path(self) -> Path:
        return secrets_path(self.folder, self.cluster)


def secrets_path(folder: Path, cluster: Cluster) -> Path:
    return folder / Path(cluster.secrets_file).expanduser()


def description_file(path: str | Path) -> Path:
    path = Path(path)
    file = path if path.is_file() else path / DESCRIPTION
    if not file.exists():
        remedy = f"Give the folder that holds {DESCRIPTION}, or make one with `rackwright init`."
        raise refusal(file, "there is no such file", remedy)
    return file


def read_description(file: Path) -> tuple[Document, Cluster, list[Problem]]:
    """As much of the cluster as is valid, and the problems with the rest. What is past a limit raises."""
    document = parse(read_text(file), str(file))
    cluster, misfits = to_cluster(document)
    problems = document.duplicates + misfits
    if too_large := _past_limit(cluster, document):
        raise InvalidSiteError([*problems, too_large])
    return document, cluster, problems


def node_names(cluster: Cluster) -> set[str]:
    return {name for group in cluster.groups.values() for name in expand(group.nodes)}


def shareable_tables(site: Site) -> dict[str, str]:
    """The site's tables as CSV, with only the columns that Rackwright reads. The others may hold anything."""
    shared = {}
    if files := sheet.TABLE.files(site.folder):
        shared[SHEET] = known_columns(sheet.read_sheet(files[0], node_names(site.cluster)))
    if files := cables.TABLE.files(site.folder):
        shared[CABLES] = known_columns(cables.TABLE.read(files[0]))
    return shared


def load_site(path: str | Path) -> Site:
    """Load the site in a folder, or raise InvalidSiteError with every problem in it."""
    file = description_file(path)
    folder = file.parent
    try:
        document, cluster, problems = read_description(file)
    except InvalidSiteError as error:
        raise InvalidSiteError(error.problems + read_nodes(folder, set()).problems) from None
    delivered = read_nodes(folder, node_names(cluster))
    problems += delivered.problems + passwords_in_other_sheets(folder)
    nodes = build_roster(cluster, delivered.content or [])
    wired = read_cables(folder, cluster, nodes)
    subject = Subject(cluster, nodes, document, delivered.content or [], wired.content)
    # With a group left out, each of its nodes' cables would be one more problem.
    problems += find_problems(subject) + (wired.problems if subject.all_groups_valid() or not problems else [])
    if problems:
        raise InvalidSiteError(problems)
    unread = (*unused_sheets(folder), *delivered.warnings, *wired.warnings)
    return Site(folder.resolve(), cluster, nodes, wired.content, unread)


def _past_limit(cluster: Cluster, document: Document) -> Problem | None:
    ranges = {
        "groups": [group.nodes for group in cluster.groups.values()],
        "nodes": cluster.nodes,
        "racks": cluster.racks,
        "networks": [entry for network in cluster.networks.values() for entry in network.subnets],
        "infiniband": [*cluster.infiniband.switches, *cluster.infiniband.subnet_managers],
    }
    for key, entries in ranges.items():
        total = 0
        for entry in entries:
            total += len(expand(entry))
            if total > MAX_NAMES:
                return document.problem((key,), f"'{key}' names more than the limit of {MAX_NAMES}", "Split the site.")
    return None
