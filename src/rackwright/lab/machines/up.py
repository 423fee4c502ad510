"""Boots the virtual machines. With Foreman, the last starts with an empty disk, and provision.yml installs it."""

from rackwright.lab import access, home, host_packages, hub, nodes, out_of_band, playbook
from rackwright.lab.image import keep
from rackwright.lab.machines import image, mirror
from rackwright.state import hostkeys


def boot(stages: playbook.Stages) -> None:
    stages.begin("Packages on this machine")
    host_packages.install(host_packages.FOR_MACHINES)
    stages.begin("Disk image")
    keep(image.build)
    stages.begin("Mirror")
    mirror.build(home.IMAGE.resolve())
    stages.begin("Boot")
    access.prepare()
    hub.start()
    *by_hand, last = home.running_hosts()
    cluster = home.plan().cluster
    if cluster.foreman and not hostkeys.is_recorded(cluster.state_url, str(last.addresses["management"])):
        nodes.power_on(by_hand)
        out_of_band.deliver(last)
        playbook.run(stages, "playbooks/provision.yml", "provision.log", f"--limit={last.name}")
    nodes.power_on(home.running_hosts())
