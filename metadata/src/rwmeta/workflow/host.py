"""What a local task finds on this machine: variables, programs, Python's packages, helpers and named files."""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rwmeta.client.cache import files_under
from rwmeta.errors import Invalid
from rwmeta.fields import Params
from rwmeta.workflow import outside, probe
from rwmeta.workflow.folders import with_params
from rwmeta.workflow.git import Checkout
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Environment
from rwmeta.workflow.sources import Sources, is_ignored, mentions, with_links

_INHERITED = re.compile(
    r"PATH|HOME|TMPDIR|TZ|LANG|LC_\w+|LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|CONDA_PREFIX|CUDA_VISIBLE_DEVICES|SSL_CERT_FILE"
)
_PYTHON = re.compile(r"(python|pypy)[0-9.]*t?")
_MODULE = (".py", ".so")
_OURS = Path(__file__).resolve().parents[1]


def inherited(recipe: Recipe) -> dict[str, str]:
    """The variables that a task gets from ours. Every other is withheld, since it would be in no key."""
    wanted = (name for name in os.environ if _INHERITED.fullmatch(name) or name in recipe.pass_env)
    return {name: os.environ[name] for name in wanted if name not in recipe.env and name not in recipe.secrets}


@cache
def _variable_pin(name: str, value: str) -> str:
    """One in pass_env may be a secret, and the team can read its digest."""
    if _INHERITED.fullmatch(name):
        return value
    return hashlib.scrypt(os.fsencode(value), salt=name.encode(), n=2**14, r=8, p=1).hex()


@dataclass
class _Pythons:
    packages: set[str] = field(default_factory=set)
    installed: set[Path] = field(default_factory=set)  # Folders of packages.
    helpers: set[Path] = field(default_factory=set)  # The other folders on sys.path.
    mapped: set[Path] = field(default_factory=set)  # Editable packages that are not on it.
    digest: str = ""  # Of the installed files.
    stamp: str = ""  # It changes when a package is installed or removed.

    def add(self, python: str, env: dict[str, str]) -> None:
        command = [python, "-B", "-c", probe.LIST_PACKAGES + probe.LIST_PLACES]
        done = subprocess.run(command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode or not done.stdout.endswith(b"}\n"):
            return  # Python 2, or one that cannot start and so runs nothing.
        *packages, last = os.fsdecode(done.stdout).splitlines()
        self.packages.update(packages)
        places = {kind: [Path(place).resolve() for place in found] for kind, found in json.loads(last).items()}
        self.mapped.update(path if path.exists() else path.with_suffix(".py") for path in places["mapped"])
        for path in filter(Path.exists, places["path"]):
            if path in places["installed"] or path.name.endswith("-packages") or any(path.glob("*.dist-info")):
                self.installed.add(path)
            elif not any(map(path.is_relative_to, places["own"])):
                self.helpers.add(path)


def _interpreter(program: Path) -> list[str]:
    """The words of a script's first line."""
    try:
        with program.open("rb") as file:
            line = file.readline(512)
    except OSError:
        return []
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []


def _programs(words: set[str], search: str, work: Path | None) -> Iterator[str]:
    """The programs among some words, and the interpreters of those that are scripts."""
    for word in sorted(words):
        if "\0" in word or len(word) > 255:
            continue
        found = shutil.which(word, path=search) if "/" not in word or word[0] == "/" else None
        script = Path(found) if found else work / word if work and word[0] != "/" else None
        yield from filter(None, [found])
        if script and os.path.isfile(script):  # noqa: PTH113  It raises nothing for a word that is no name.
            yield from filter(None, (shutil.which(name, path=search) for name in _interpreter(script)))


def _beside(script: Path) -> list[Path]:
    """The modules and packages that a script may import from its own folder, and those that they may."""
    found = [script.resolve()]
    entries = [entry for entry in found[0].parent.glob("*") if entry.suffix in _MODULE or entry.name.isidentifier()]
    for file in found:
        for entry in [entry for entry in entries if mentions([entry.name.partition(".")[0]], (), [file])]:
            entries.remove(entry)
            found += sorted(path for path in (entry, *entry.rglob("*")) if path.suffix in _MODULE and path.is_file())
    return found[1:]


def _installed_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (Path(parent, name) for name in names if name.endswith((*_MODULE, ".pth", "RECORD")))


class Host:
    def __init__(self, home: Path) -> None:
        self._sources = Sources(home)
        self._probed: dict[object, _Pythons] = {}
        self._probing = threading.Lock()

    def _pythons(self, programs: Iterable[str], env: dict[str, str]) -> _Pythons:
        """Ask some Pythons what they have, once in a run and again after an installation.

        An installed file that is edited in place counts from the next run on.
        """
        absolute = list(
            filter(os.path.isabs, env.get("PYTHONPATH", "").split(os.pathsep))
        )  # The others are in the code.
        env, programs = env | {"PYTHONPATH": os.pathsep.join(absolute)}, list(programs)
        key = (*programs, *sorted(env.items()))

        def stamp(found: _Pythons) -> str:
            return outside.by_status([*found.installed, *found.helpers, *map(Path, (*programs, *absolute))])

        with self._probing:
            if (found := self._probed.get(key)) is None or found.stamp != stamp(found):
                found = _Pythons()
                for python in programs:
                    found.add(python, env)
                found.stamp = stamp(found)
                found.digest = outside.by_status(
                    file for folder in found.installed for file in _installed_files(folder)
                )
                self._probed[key] = found
        return found

    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment:
        given = inherited(recipe)
        env = given | {name: with_params(value, recipe, params) for name, value in recipe.env.items()}
        words = {os.path.expanduser(word) for word in outside.tokens(recipe, params, given)}  # noqa: PTH111
        pins = {f"the variable {name}": _variable_pin(name, value) for name, value in given.items()}
        search, work = env.get("PATH", os.defpath), code and code / recipe.workdir

        # A script may start the Python on PATH, or that of an environment which the command names.
        programs = set(_programs(words, search, work))
        usual = set(filter(None, (shutil.which(name, path=search) for name in ("python3", "python"))))
        named = [Path(path) for path in outside.named_paths(recipe, words)]
        named += [module for path in named if path.suffix == ".py" and path.is_file() for module in _beside(path)]
        prefixes = (path.parent if path.name == "activate" else path for path in named)
        usual |= set(filter(None, (shutil.which("python3", path=f"{path}:{path}/bin") for path in prefixes)))
        distinct = {
            (Path(p).parent, Path(p).resolve()): p for p in sorted(programs | usual) if _PYTHON.fullmatch(Path(p).name)
        }
        pythons = self._pythons(distinct.values(), env)
        packages = [f"{platform.system()}-{platform.machine()}", *sorted(pythons.packages)]
        pins["the packages of its Python"] = digest_of([packages, pythons.digest])
        pins |= {f"the program {program}": outside.by_status([Path(program)]) for program in programs}
        if any(Path(program).name == "rwmeta" for program in programs):
            pins["rwmeta"] = _content(_OURS, sorted(_OURS.glob("steps/*.py")))

        pins |= {f"the file {path}": found for path in named if (found := outside.fingerprint(path))}
        helpers = {place: self._helper_files(place, recipe) for place in sorted(pythons.helpers | pythons.mapped)}
        pins |= {f"the helper {place}": _content(place, files) for place, files in helpers.items()}

        image = f"local@sha256:{hashlib.sha256(json.dumps(packages).encode()).hexdigest()}"
        uncommitted = None
        if recipe.commit:
            used = _used(helpers, pythons.mapped, words, list(files_under(code)) if code else [])
            uncommitted = _uncommitted(recipe.commit, {place: helpers[place] for place in used}, named)
        return Environment(image, packages, pins, uncommitted)

    def _helper_files(self, place: Path, recipe: Recipe) -> list[Path]:
        """Its code, and the modules among what Git ignores: generated and compiled ones are imported too."""
        if not place.is_dir():
            return [place] if place.is_file() else []
        files = set()
        for parent, folders, names in os.walk(place):
            inner = (name for name in folders if name.isidentifier() and not Path(parent, name, "pyvenv.cfg").exists())
            folders[:] = [name for name in inner if not self._sources.is_left_out(Path(parent, name), place, False)]
            files |= {Path(parent, name) for name in names if name.endswith(_MODULE)}
        with suppress(Invalid):  # A loop of links, or a submodule that is not there. Python imports what is.
            files |= set(self._sources.files(place, hidden=False))
        return sorted(file for file in files if file.is_file() and file.name != recipe.workflow_file)


def _content(place: Path, files: list[Path]) -> str:
    return digest_of({os.path.relpath(file, place): outside.fingerprint(file) for file in files})


def _used(helpers: dict[Path, list[Path]], mapped: set[Path], words: set[str], code: list[Path]) -> set[Path]:
    """The helpers whose modules a task names, or that such a helper names. rwmeta itself is no task's code."""
    used: set[Path] = set()
    texts = [code]
    for text in texts:
        for place, files in helpers.items():
            modules = (
                file.relative_to(place.parent if place in mapped else place)
                for file in files
                if file.suffix in _MODULE or file == place
            )
            names = {module.parts[0].partition(".")[0] for module in modules if module.parts} - {"rwmeta", "__init__"}
            if place not in used and ((place.is_file() and place not in mapped) or mentions(names, words, text)):
                used.add(place)
                texts.append([file for file in files if file.suffix == ".py"])
    return used


def _uncommitted(commit: str, helpers: dict[Path, list[Path]], named: list[Path]) -> str | None:
    """Say which helper, or which named file of the repository, the commit does not hold."""
    for place in (*helpers, *filter(Path.is_file, named)):
        around = (Checkout(folder) for folder in (place, *place.parents) if os.path.lexists(folder / ".git"))
        checkout = next((checkout for checkout in around if checkout.has(commit)), None)
        if checkout is None and (place in helpers or place.suffix in (".py", ".sh")):
            return f"{place} is not in the workflow's repository"
        if checkout:
            files = helpers.get(place, [place])
            differing = checkout.differing(commit, with_links(files))
            gone = [path for path in checkout.committed(commit) if path.is_relative_to(place) and not path.exists()]
            # An extension that Git ignores is built from what it holds. A named file that it ignores is data.
            code = (path for path in (*differing, *gone) if path.suffix in (".py", ".sh") or not is_ignored(path))
            if wrong := next(code, None):
                return f"{wrong} is not as commit {commit[:12]} has it"
    return None
