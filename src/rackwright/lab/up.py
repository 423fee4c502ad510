"""Brings the lab from any state to a validated cluster."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from rackwright.base.cache import say
from rackwright.base.files import exclusively
from rackwright.base.paths import content_root
from rackwright.lab import access, fabric, home, host_packages, hub, ibsim, image, mirror, nodes, playbook, router
from rackwright.lab.machines import up as machines
from rackwright.lab.playbook import ENDS_WITH_US, IN_LAB, Stages
from rackwright.lab.stand_ins.scale import ess
from rackwright.site.layers import LAYERS

_WHEN_IDLE = [*ENDS_WITH_US, "nice", "-n19", sys.executable, "-m"]
_WARM_S = 5


def bring_up(site: str | None, until: str | None) -> dict[str, Any]:
    home.require_root()
    os.umask(0o022)
    stages, report, ok = Stages(), None, True
    with exclusively(home.LOCK):
        home.choose(site)
        deploys = until is None and home.plan().deploys
        if deploys:  # The longest build gets the core that booting leaves idle. The images' build waits for it.
            quiet = subprocess.DEVNULL
            subprocess.Popen([*_WHEN_IDLE, "rackwright.lab.go_programs"], stdin=quiet, stdout=quiet, stderr=quiet)
        (machines.boot if home.has_machines() else _boot)(stages)
    if until != "boot":
        _converge_up_to(until or LAYERS[-1], stages)
    if deploys:
        stages.begin("Pulumi")
        _deploy()
    if until is None:
        stages.begin("Validation")
        folder = home.REPORTS / time.strftime("lab-%Y%m%d-%H%M%S")
        command = ["pytest", "validation", "-q", f"--site={home.site().folder}", f"--report-dir={folder}"]
        ok = not subprocess.run([*IN_LAB, *command], cwd=content_root(), stdout=sys.stderr, check=False).returncode
        report = str(folder / "report.html")
    stages.begin(None)
    say(f"Total: {sum(stage['duration_s'] for stage in stages.finished):.0f} s")
    return {"ok": ok, "report": report, "stages": stages.finished}


def _boot(stages: Stages) -> None:
    stages.begin("Packages on this machine")
    host_packages.install()
    stages.begin("Node image")
    image.keep(image.build)
    ibsim.tools()
    router.prepare()
    stages.begin("Mirror")
    mirror.build(home.IMAGE.resolve())
    stages.begin("Boot")
    ess.prepare()
    access.prepare()
    fabric.prepare()
    hub.start()
    nodes.power_on(home.running_hosts())
    with ThreadPoolExecutor() as pool:
        list(pool.map(mirror.renew_stand_ins, home.plan().in_service()))


def _deploy() -> None:
    run = partial(home.run, *IN_LAB, "pulumi", "--cwd=pulumi", cwd=content_root())
    run("cancel", "--yes")  # The lock of a killed run.
    run("up", "--yes", "--skip-preview", "--refresh", "--non-interactive", "--parallel=8")


def _converge_up_to(last: str, stages: Stages) -> None:
    """A first build of the images takes minutes, and gets the time in which the layers below them wait."""
    beyond, waiting = LAYERS[LAYERS.index(last) + 1 :], LAYERS[LAYERS.index("registry") :]
    if set(waiting) <= set(beyond) or not home.plan().deploys:
        _converge(stages, skip=beyond)
        return
    with ThreadPoolExecutor() as pool:
        build = pool.submit(home.run, *_WHEN_IDLE, "rackwright.lab.registry")
        if wait([build], timeout=_WARM_S).not_done:
            _converge(stages, skip=waiting)
            beyond = (*beyond, *(layer for layer in LAYERS if layer not in waiting))
            stages.begin("Images, Kueue and Pulumi's provider (built once for all clones)")
        build.result()
    _converge(stages, skip=beyond)


def _converge(stages: Stages, skip: tuple[str, ...]) -> None:
    playbook.run(stages, "site.yml", "converge.log", *(f"--skip-tags={tag}" for tag in skip))
