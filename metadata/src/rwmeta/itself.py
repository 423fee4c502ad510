"""Commands that start this very rwmeta again, however it was installed."""

import sys
from collections.abc import Sequence


def command(arguments: Sequence[str]) -> list[str]:
    python = [sys.executable, "-I", f"-Xutf8={sys.flags.utf8_mode}", *["-B"] * sys.dont_write_bytecode]
    python += [f"-Xpycache_prefix={sys.pycache_prefix}"] if sys.pycache_prefix else []
    return [*python, "-c", f"import sys; sys.path[:] = {sys.path!r}; import rwmeta.__main__", *arguments]


def in_background(arguments: Sequence[str]) -> list[str]:
    """The shell ends at once, so that the caller has no child to wait for. The standard streams are passed on."""
    return ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "rwmeta", *command(arguments)]
