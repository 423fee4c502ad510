"""Rules about a site that AWX and Jenkins run."""

from collections.abc import Iterator

from rackwright.site.problems import Problem, suggest
from rackwright.site.rules.subject import Subject


def controllers(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not cluster.automation:
        return
    if not subject.written("ssh_user"):
        yield subject.problem(("automation",), "AWX would log in as root, and Jenkins as itself", "Set ssh_user.")
    if cluster.state_url.startswith("~"):
        remedy = "Move the state to S3, or to a folder that AWX's pods and Jenkins' agent mount."
        yield subject.problem(("state_url",), "each job of AWX has a new, empty home", remedy)


def rebuilder(subject: Subject) -> Iterator[Problem]:
    cluster, place = subject.cluster, ("automation", "rebuild_as")
    if not (name := cluster.automation and cluster.automation.rebuild_as):
        return
    members = [member for member, user in cluster.users.items() if user.teams]
    if not subject.written("kubernetes") or cluster.layers.kubernetes != "managed" or cluster.layers.door == "off":
        yield subject.problem(place, "rebuilds need a managed Kubernetes and its ingress proxy", "Remove it.")
    elif cluster.access.oidc:
        yield subject.problem(place, "with OIDC, a person's login needs a browser", "Remove it.")
    elif not cluster.access.directory and name not in members:
        yield subject.problem(place, f"{name} is in no team", suggest(name, members, "Add them to one."))


RULES = (controllers, rebuilder)
