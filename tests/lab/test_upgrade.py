"""playbooks/upgrade.yml, under a job and a stream of S3 requests."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event

import pytest
from botocore.exceptions import BotoCoreError, ClientError
from lab_tools import converge, kubectl, lab, on, run, until, validate
from monitoring_tools import cordoned
from sites import lab_copy
from user_tools import Person

from rackwright.lab import mirror, registry
from rackwright.lab.stand_ins.gpu.packages import DRIVERS

pytestmark = pytest.mark.full
OLD, NEW = DRIVERS
NODES = ("mgmt01", "mgmt02", "mgmt03", "gpu01", "gpu02", "gpu03", "gpu04")
OPENSM = "rackwright-opensm@compute"
RESET = """
kubeadm reset --force --skip-phases=remove-etcd-member
rm -rf /var/lib/etcd /etc/kubernetes /etc/rackwright/kubernetes/joined.json
"""
upgrade = partial(converge, "-eupgrade_level=quick", playbook="playbooks/upgrade.yml")


def boots():
    return {name: on(name, "cat /proc/sys/kernel/random/boot_id") for name in NODES}


def rebooted(before):
    return [name for name, boot in boots().items() if boot != before[name]]


@contextmanager
def steady_stream(client):
    """Writes and reads back, with the client's default retries."""
    done, failures, times = Event(), [], []

    def stream():
        while not done.wait(0.3):
            body, started = str(len(times)).encode(), time.monotonic()
            try:
                client.put_object(Bucket="team-vision", Key="stream", Body=body)
                assert client.get_object(Bucket="team-vision", Key="stream")["Body"].read() == body
            except (BotoCoreError, ClientError) as error:
                failures.append(repr(error))
            times.append(time.monotonic() - started)

    with ThreadPoolExecutor(1) as pool:
        streaming = pool.submit(stream)
        try:
            yield
        finally:
            done.set()
        streaming.result()
    client.delete_object(Bucket="team-vision", Key="stream")
    print(f"{2 * len(times)} requests, {len(failures)} failed; the slowest pair took {max(times):.1f} s")
    assert failures == []


def test_with_nothing_pending_nothing_happens_and_a_check_changes_nothing():
    before = boots()
    assert upgrade().changed == {}
    assert list(upgrade("--check", "-eupgrade_reboot=true", "--limit=gpu01,mgmt02").changed) == ["gpu01", "mgmt02"]
    assert (rebooted(before), cordoned()) == ([], [])


def test_a_fault_on_the_canary_stops_it_there_and_the_next_run_goes_on(tmp_path, mended):
    site = lab_copy(tmp_path / "site", lambda site: site["versions"].update(nvidia_driver=NEW))
    before = boots()
    try:
        converge(site=site, playbook="playbooks/gpu.yml")
        lab("break", "gpu-old-firmware", "gpu01")
        stopped = upgrade(site=site, check=False)
        assert stopped.status != 0
        assert stopped.says("[gpu.firmware]"), stopped.output[-4000:]
        assert (list(stopped.changed), rebooted(before), cordoned()) == (["gpu01"], ["gpu01"], ["gpu01"])
        lab("mend")
        before = boots()
        kubectl("cordon", "gpu04")
        upgrade("-eupgrade_at_once=3", site=site)
        assert (rebooted(before), cordoned()) == (["gpu02", "gpu03", "gpu04"], ["gpu04"])
        assert {on(name, "cat /sys/module/nvidia/version") for name in NODES[3:]} == {NEW}
        assert upgrade(site=site).changed == {}
    finally:
        lab("mend")
        kubectl("uncordon", "gpu04")
        converge(playbook="playbooks/gpu.yml")
        upgrade("-eupgrade_at_once=3")


def version_of(node, package):
    return on(node, f"dpkg-query --show --showformat='${{Status}} ${{Version}}' {package}", check=False)


def test_storage_scale_and_ofed_change_only_on_a_drained_node(tmp_path, mended):
    def versions(ofed, scale):
        def change(site):
            site["infiniband"]["driver"] = "doca-ofed"
            site["versions"].update(ofed=ofed, scale=scale)

        return lab_copy(tmp_path / f"{ofed}-{scale}", change)

    def installed():
        return [version_of("gpu02", package) for package in ("doca-ofed", "gpfs.base")]

    layers, (old, new) = ("--tags=infiniband,storage", "--limit=gpu02"), mirror.OFEDS
    try:
        converge(*layers, site=versions(old, "5.2.3"))
        lacking = converge(*layers, site=versions("3.3.0", "5.2.3"))
        assert (lacking.says("cannot get doca-ofed 3.3.0, because apt cannot supply it"), lacking.changed) == (True, {})
        site = versions(new, "6.0.0")
        assert converge(*layers, site=site).says("Storage Scale 6.0.0 awaits the rolling upgrade")
        assert installed() == [f"hold ok installed {old}-1", "hold ok installed 5.2.3-1"]
        upgrade("--limit=gpu02", site=site)
        assert installed() == [f"hold ok installed {new}-1", "hold ok installed 6.0.0-1"]
        assert converge(*layers, site=site).changed == {}
    finally:
        on("gpu02", "dpkg --force-hold --purge doca-ofed")
        converge(*layers)
        upgrade("--limit=gpu02")


def test_a_kernel_is_installed_and_a_canary_that_does_not_boot_it_stops_the_upgrade(tmp_path, mended):
    """The nodes run this machine's kernel, whatever they have installed."""
    site = lab_copy(tmp_path / "site", lambda site: site["versions"].update(kernel=mirror.KERNEL))
    image, limit, before = f"linux-image-{mirror.KERNEL}", "--limit=gpu03,gpu04", boots()
    try:
        assert converge("--tags=base", limit, site=site).says(f"Linux {mirror.KERNEL} awaits the rolling upgrade")
        assert "installed 1" not in version_of("gpu03", image)
        assert upgrade(limit, site=site, check=False).says("[host.kernel]")
        assert [version_of(node, image).startswith("hold ok installed") for node in ("gpu03", "gpu04")] == [True, False]
        assert (rebooted(before), cordoned()) == (["gpu03"], ["gpu03"])
    finally:
        on("gpu03", f"dpkg --force-hold --purge {image} linux-headers-{mirror.KERNEL}")
        converge("--tags=base", limit)
        upgrade(limit)
    assert (rebooted(before), cordoned()) == (["gpu03"], [])


@pytest.fixture
def old_kubernetes(tmp_path):
    """The lab's Kubernetes is founded anew, at 1.33."""
    registry.serve_kubernetes("1.33.4", pause_tag="3.10")
    site = lab_copy(tmp_path / "site", lambda site: site["versions"].update(kubernetes="1.33.4"))
    with ThreadPoolExecutor(len(NODES)) as pool:
        list(pool.map(partial(on, script=RESET), NODES))
    converge("--tags=kubernetes", site=site)
    run("rackwright", "pulumi", site, "up", "--refresh", "--yes", "--skip-preview", "--non-interactive", "--parallel=8")
    lab("mend")


def kubernetes_versions():
    kubelets = kubectl("get", "nodes", "-ojsonpath={.items[*].status.nodeInfo.kubeletVersion}").stdout
    images = kubectl("get", "pods", "-nkube-system", "-ojsonpath={.items[*].spec.containers[*].image}").stdout
    return {*kubelets.split(), *re.findall(r"/kube-[a-z-]+:(\S+)", images)}


def is_seen_cordoned(node):
    """The API refuses connections for moments, when the server that holds its address restarts."""
    return kubectl("get", "node", node, "-ojsonpath={.spec.unschedulable}", check=False).stdout == "true"


def test_kubernetes_is_upgraded_and_no_request_fails_and_no_job_is_lost(
    old_kubernetes, tmp_path, s3, mended, drain_has_waited
):
    assert converge("--tags=kubernetes").says("Kubernetes 1.34.3 awaits the rolling upgrade")
    assert kubernetes_versions() == {"v1.33.4"}
    vision = Person("vision-dev", tmp_path)
    before = boots()
    with vision.job_on("gpu01"):
        with steady_stream(s3("root")), ThreadPoolExecutor(1) as pool:
            running = pool.submit(upgrade, "-eupgrade_outage=mgmt01", "-eupgrade_at_once=3")
            try:
                until(lambda: is_seen_cordoned("gpu01") or running.done(), 1200, 5)
                until(lambda: drain_has_waited() or running.done(), 300)
                assert (cordoned(), rebooted(before), running.done()) == (["gpu01"], [], False)
            finally:
                vision.end_job()
            order = re.findall(r"TASK \[Reboot\] \*+\n((?:changed: \[\w+\]\n)+)", running.result().output)
        assert [sorted(re.findall(r"\[(\w+)\]", turn)) for turn in order] == [
            ["gpu01"], ["gpu02", "gpu03", "gpu04"], ["mgmt01"], ["mgmt02"], ["mgmt03"],
        ]  # fmt: skip
        assert vision.job_phase() == "Succeeded"
    assert (rebooted(before), cordoned()) == (list(NODES), [])
    assert (kubernetes_versions(), converge("--tags=kubernetes").changed) == ({"v1.34.3"}, {})
    assert validate(tmp_path / "report")[::2] == (0, set())


def test_no_server_reboots_while_another_is_down(mended):
    before = boots()
    on("mgmt03", "systemctl stop minio")
    try:
        refused = upgrade("-eupgrade_reboot=true", "--limit=mgmt02", check=False)
    finally:
        on("mgmt03", "systemctl start minio")
    assert refused.says("failed: [mgmt02 -> mgmt03] (item=minio.service on mgmt03)"), refused.output[-4000:]
    assert rebooted(before) == []
    upgrade("--limit=mgmt02")
    assert cordoned() == []


def test_services_restart_with_no_reboot(tmp_path, mended):
    def change(site):
        site["infiniband"]["partitions"]["training"]["pkey"] = 0x11

    def lives():
        units = [("mgmt01", OPENSM), ("mgmt02", OPENSM), ("mgmt03", "minio")]
        return [on(name, f"systemctl show --value -p InvocationID {unit}") for name, unit in units]

    site = lab_copy(tmp_path / "site", change)
    before, old_lives = boots(), lives()
    try:
        on("mgmt03", "echo '# by hand' >>/etc/minio/root.env")
        converge("--tags=subnet_manager,minio", site=site)
        assert upgrade("--limit=mgmt01", site=site, check=False).says("Widen --limit")
        assert set(upgrade(site=site).changed) == set(NODES[:3])
        assert set(lives()).isdisjoint(old_lives)
        assert upgrade(site=site).changed == {}
    finally:
        converge("--tags=subnet_manager")
        upgrade()
    assert (rebooted(before), cordoned()) == ([], [])
