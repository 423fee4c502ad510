"""Errors that the command line shows as a message and an exit status, with no traceback."""


class RackwrightError(Exception):
    """Something went wrong that the message explains."""

    exit_status = 1


class UsageError(RackwrightError):
    """Bad input or usage."""

    exit_status = 2
