"""A Debian package that only stands in for one of the same name."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from rackwright.lab.home import run

DESCRIPTION = "A stand-in, for the lab only"


def lay_out(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        (root / path).chmod(0o755 if text.startswith("#!") else 0o644)


@dataclass(frozen=True)
class Package:
    name: str
    version: str = "1.0"
    depends: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    after_install: str = ""
    conflicts: tuple[str, ...] = ()

    def build(self, folder: Path) -> None:
        control = {"Package": self.name, "Version": f"{self.version}-1", "Architecture": "all"}
        control |= {"Maintainer": "Rackwright", "Description": DESCRIPTION}
        control |= {"Depends": ", ".join(self.depends)} if self.depends else {}
        control |= {"Conflicts": ", ".join(self.conflicts)} if self.conflicts else {}
        files = {
            "DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items()),
            "DEBIAN/postinst": f"#!/bin/sh -e\n{self.after_install}",
            **self.files,
        }
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o755)
            lay_out(Path(scratch), files)
            for path, target in self.links.items():
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).symlink_to(target)
            # The kernel's release, which is in a name, may hold characters that Debian's policy does not allow.
            run("dpkg-deb", "--nocheck", "--build", scratch, folder / f"{self.name}_{self.version}.deb")
