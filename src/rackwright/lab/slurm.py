"""The faults of the lab that has Slurm."""

from rackwright.lab import home
from rackwright.lab.fault import Action, Fault, script
from rackwright.plan import slurm

_LIMITS = "/etc/systemd/system/user-.slice.d/50-rackwright.conf"


def _workers() -> list[str]:
    return [host.name for host in slurm.members(home.plan())]


def _controllers() -> list[str]:
    return [host.name for host in home.plan().slurm_controllers]


def _stopped(unit: str, victim: str, code: str) -> Fault:
    victims = {"slurmd": _workers, "slurmctld": _controllers}.get(unit, lambda: [victim])
    return Fault(
        "slurm", victim, code, script(f"systemctl stop {unit}"), script(f"systemctl start {unit}"), victims=victims
    )


def _constrain_devices(value: str) -> Action:
    return script(f"sed -i '/^ConstrainDevices=/s/=.*/={value}/' /etc/slurm/cgroup.conf; systemctl restart slurmd")


FAULTS = {
    "slurmd-stopped": _stopped("slurmd", "gpu04", "slurm.node_down"),
    "slurmctld-stopped": _stopped("slurmctld", "login01", "slurm.controller"),
    "slurmdbd-stopped": _stopped("slurmdbd", "mgmt01", "slurm.database"),
    "jobs-unconfined": Fault(
        "slurm",
        "gpu03",
        "slurm.unconfined",
        _constrain_devices("no"),
        _constrain_devices("yes"),
        victims=_workers,
    ),
    "login-unlimited": Fault(
        "login",
        "login01",
        "login.limits",
        script(f"mv {_LIMITS} /root/; systemctl daemon-reload"),
        script(f"test -e {_LIMITS} || mv /root/50-rackwright.conf {_LIMITS}; systemctl daemon-reload"),
    ),
    "mount-lost": Fault(
        "mounts", "cpu01", "storage.unmounted", script("umount /shared"), script("systemctl restart rackwright-mounts")
    ),
}
