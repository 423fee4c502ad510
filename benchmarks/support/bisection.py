"""Plain bisection, to compare the search with: run a collective on each half of every slow group.

It gets every help that leaves it plain. It knows the healthy rate, starts with two halves, keeps neighbours together,
and runs all its groups at once. It can name only nodes.
"""

from collections.abc import Callable

Group = list[str]


def _halves(group: Group) -> list[Group]:
    return [group[: len(group) // 2], group[len(group) // 2 :]]


def bisect(hosts: Group, are_slow: Callable[[list[Group]], list[bool]]) -> tuple[dict[str, int], int]:
    """Return each node that is named with the round that named it, and the number of rounds."""
    named: dict[str, int] = {}
    healthy: Group = []
    suspects, rounds = _halves(hosts), 0
    place = {host: index for index, host in enumerate(hosts)}

    def take_partner(host: str, free: set[str]) -> str:
        """A collective needs two nodes, so a single suspect gets the nearest that is cleared."""
        free.remove(partner := min(free, key=lambda other: place[other] ^ place[host]))
        return partner

    while suspects:
        rounds += 1
        free = set(healthy)
        groups = [each if len(each) > 1 else [*each, take_partner(each[0], free)] for each in suspects]
        tested, suspects = zip(suspects, are_slow(groups), strict=True), []
        for group, is_slow in tested:
            if not is_slow:
                healthy += group
            elif len(group) == 1:
                named[group[0]] = rounds
            else:
                suspects += _halves(group)
    return named, rounds
