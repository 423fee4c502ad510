"""An operator's own drain, under either scheduler. Its cause is `operator: REASON`, and nothing else undoes it."""

CAUSE = "operator"
_OF_THE_SITE = ("arrival", "maintenance", "retired", "leaving")


def is_theirs(cause: str) -> bool:
    return cause.partition(":")[0] == CAUSE


def may_replace(name: str, before: str | None, cause: str | None, warnings: list[str]) -> bool:
    """A drain takes a node from an upgrade too. A resumption leaves it to the upgrade, which validates it."""
    if before and (before in _OF_THE_SITE or not (cause or is_theirs(before))):
        warnings.append(f"{name} stays out of service for another cause: {before}.")
        return False
    return True


def still_faulty(name: str, codes: str) -> str:
    return f"{name} stays out of service for its fault, {codes}, until a validation of it passes."
