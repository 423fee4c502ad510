"""What the rules look at."""

from dataclasses import dataclass

from rackwright.site.cables import CableList
from rackwright.site.document import Document
from rackwright.site.model import Cluster
from rackwright.site.problems import Place, Problem
from rackwright.site.roster import Node
from rackwright.site.sheet import Row


@dataclass(frozen=True)
class Subject:
    cluster: Cluster
    nodes: list[Node]
    document: Document
    rows: list[Row]
    cables: CableList | None = None

    def problem(self, place: Place, message: str, remedy: str) -> Problem:
        return self.document.problem(place, message, remedy)

    def written(self, *place: str | int) -> bool:
        """Whether the file has this key. If it does and the model lacks it, that is reported already."""
        return place in self.document.lines

    def all_groups_valid(self) -> bool:
        written = [place for place in self.document.lines if len(place) == 2 and place[0] == "groups"]
        return len(written) <= len(self.cluster.groups) and bool(self.cluster.groups)
