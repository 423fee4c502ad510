"""Made-up evidence from a healthy copy of the small site, in the shapes that the probes return."""

import json

import gpu_evidence
import health_evidence
import job_evidence
import kubernetes_evidence
import storage_evidence
from sites import edited

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.collect import STEPS

SITE = edited(
    "  bmc:", "  data: {cidr: 10.0.2.0/24, mtu: 9000, speed_gbits_s: 10}\n  bmc:", "eno1}", "eno1, data: eno2}"
)
SITE = edited("{mount: /shared}", "{mount: /shared, kind: scale}\n  ingest: {every_minutes: 1}", text=SITE)
SITE = edited("racks: [", "  services: {cidr: 10.65.0.0/16}\nracks: [", text=SITE)
SITE += """\
time_servers: ntp.test
versions: {os: debian-13, kernel: 6.12.1, nvidia_driver: 580.95.05, kubernetes: 1.34.3}
kubernetes: {address: 10.0.0.9}
targets: {shared_read_gbytes_s: 6.5}
bmc: {firmware: {gpu: {bios: 1.10}}}
layers: {bmc: managed, gpu: managed, monitoring: managed, repair: managed}
"""


def iperf(gbits_s):
    received = {"bits_per_second": gbits_s * 1e9, "bytes": 1000, "seconds": 2}
    return json.dumps({"start": {}, "end": {"sum_received": received, "sum_sent": {"retransmits": 3}}}, indent=1)


def fio_job(gbytes_s=1.0, name="read", error=0, group=0, ms=0.2):
    moved = {"io_bytes": int(gbytes_s * 1e10), "io_kbytes": 1, "bw": 1, "bw_bytes": gbytes_s * 1e9, "iops": 5}
    read = {**moved, "runtime": 10_000, "clat_ns": {"mean": ms * 1e6, "percentile": {"99.000000": 900_000}}}
    return {"jobname": name, "groupid": group, "error": error, "read": read}


def fio(*jobs, key="jobs"):
    return json.dumps({"fio version": "fio-3.39", key: jobs or [fio_job()]}, indent=1)


def _facts(host):
    links = [
        {
            "ifname": ports[0],
            "flags": ["UP", "LOWER_UP"],
            "mtu": 9000 if network == "data" else 1500,
            "address": host.mac,
            "addr_info": [{"local": str(host.addresses[network]), "prefixlen": 24}],
        }
        for network, ports in {**host.hardware.interfaces, "ipoib": ["ib0"]}.items()
        if network in host.addresses
    ]
    labels = {"/shared": None, "/raid": "rw-scratch", "/srv/minio/1": "rw-minio-1", "/srv/minio/2": "rw-minio-2"}
    return {
        "hostname": host.name,
        "os": "debian-13",
        "kernel": "6.12.1",
        "serial": host.serial,
        "cpu_cores": 112,
        "memory_gib": 2015,
        "pci": {f"gpu{n}": {"vendor": "0x10de", "class": "0x030200"} for n in range(8) if host.hardware.gpus}
        | {"nvswitch": {"vendor": "0x10de", "class": "0x068000"}}
        | {hca.pci: {"vendor": "0x15b3", "class": "0x020700"} for hca in host.hardware.hcas},
        "links": links,
        "drives": ["nvme0n1", "nvme1n1"],
        "speeds_mbits_s": {link["ifname"]: 10_000 for link in links},
        "mounts": [
            {"target": target, "fstype": "xfs" if label else "gpfs", "options": "rw", "label": label}
            for target, label in labels.items()
        ],
        "users": {"red-dev": {"uid": 2001, "gids": [2001, 3001]}},
        "groups": {"red": 3001, "blue": 3002},
        "clock": {"synchronised": True, "offset_s": 0.001, "stratum": 3},
        "sshd": {"passwordauthentication": "no"},
        "unattended_upgrades": False,
        "unheld_kernels": [],
        "trusted": ["ab"],
        "tools": {"fio": True, "iperf3": True, "ib_write_bw": True},
        "s3_server": {"live": True, "certificate_days": 300},
        "hcas": {
            name: {"device": name, "pci": hca.pci, "link_layer": "InfiniBand", "up": True}
            for name, hca in host.hardware.fabric_ports().items()
        },
        "rdma_ports": [
            {"device": name, "port": 1, "pci": hca.pci, "up": True}
            for name, hca in zip(host.hardware.port_names(), host.hardware.hcas, strict=True)
        ],
        "stale_hca_settings": [],
        "no_rdma": [],
        "routing": {},
        "ingest": {"timer": "active", "result": "success"},
        "pending": [],
        "stand_ins": [],
        "failed": {},
    }


def healthy(plan):
    manifest = {"format": 1, "site": "small", "collected": "2026-01-01", "level": "standard", "steps": list(STEPS)}
    evidence = {"manifest": manifest, "ca": {"fingerprint": "ab"}}
    for host in plan.in_service():
        evidence[f"facts/{host.name}"] = _facts(host)
        for network in ("management", "data"):
            pair = [host.name, "mgmt2" if host.name == "mgmt1" else "mgmt1"]
            evidence[f"bandwidth-{network}/{host.name}"] = {"trials": [{"pair": pair, "outputs": [iperf(9.4)] * 2}]}
        evidence[f"shared-read/{host.name}"] = {
            "started": 100,
            "output": fio(),
            "alone": [fio(fio_job(), fio_job(name="single"))],
        }
        evidence[f"s3-round-trip/{host.name}"] = {"failure": None}
        evidence[f"bmc/{host.name}"] = {"on": True, "firmware": [{"id": "BIOS", "name": "SBIOS", "version": "1.10"}]}
        evidence.update(gpu_evidence.sound(host.name) if host.role == "gpu" else {})
        evidence.update(health_evidence.healthy(host))
        evidence[f"monitoring/{host.name}"] = {"metrics": [], "servers": [], "repair": []}
        evidence[f"scale/{host.name}"] = storage_evidence.node()
    evidence["scale-usage"] = storage_evidence.usage()
    for user in plan.s3.users:
        statuses = {bucket: 200 if bucket in user.writes + user.reads else 403 for bucket in plan.s3.buckets}
        evidence[f"s3-isolation/{user.access_key}"] = {"statuses": statuses}
    uploads = {"wrong plain": 403, "wrong trailer": 403, "right plain": 200, "right trailer": 200}
    evidence["s3-wrong-secret"] = {"endpoints": {"https://s1": dict(uploads), "https://s2": dict(uploads)}}
    evidence["s3-throughput"] = {
        way: {"gpu01": {"started": 0, "seconds": 1, "bytes": 1e9}} for way in ("read", "write")
    }
    return evidence | kubernetes_evidence.sound(plan) | job_evidence.sound(plan)


def judge(plan, evidence):
    return [check.run(plan, evidence, part) for check in CHECKS.values() for part in check.parts(plan)]


def as_older(evidence, *without):
    """As a release stored it that recorded no level, and had no samples and no reading after the loads."""
    newer = ("gpus-after", "gpu-samples", "signs", "signs-after")
    kept = {k: v for k, v in evidence.items() if k.partition("/")[0] not in (*newer, *without)}
    return kept | {"manifest": {key: evidence["manifest"][key] for key in ("format", "site", "collected")}}


def put(evidence, place, value):
    for step in place[:-1]:
        evidence = evidence[step]
    evidence[place[-1]] = value
