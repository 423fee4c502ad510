"""Rules about users and their ways in."""

from collections.abc import Iterator

from rackwright.site.problems import Problem
from rackwright.site.rules.subject import Subject


def directory(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not cluster.access.directory:
        return
    if cluster.layers.base != "managed":
        yield subject.problem(("access", "directory"), "a directory needs the base layer", "Set it to managed.")
    for name, user in cluster.users.items():
        if user.teams:
            remedy = "Add the person to the team's group there. Keep under 'users' only accounts with no team."
            yield subject.problem(("users", name, "teams"), "the teams' members come from the directory", remedy)


def kubernetes(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if cluster.kubernetes and cluster.layers.kubernetes == "managed":
        for team in (team for team in cluster.teams if "--" in team):
            message = f"MLflow takes no workspace for '{team}', which has two hyphens in a row"
            yield subject.problem(("teams", team), message, "Rename the team.")
        if "rackwright" in cluster.teams:
            message = "a team's images are under its name, and 'rackwright' holds the site's own"
            yield subject.problem(("teams", "rackwright"), message, "Rename the team.")
    elif not subject.written("kubernetes") or cluster.kubernetes:
        for key in (key for key in ("oidc", "own_certificate") if getattr(cluster.access, key)):
            yield subject.problem(("access", key), f"'{key}' needs a managed Kubernetes", "Remove it.")


RULES = (directory, kubernetes)
