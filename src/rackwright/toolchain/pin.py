"""Rewrites the pins: ``scripts/rackwright exec -- python -m rackwright.toolchain.pin [NAME ...]``.

A name is one of downloads.json, or ``requirements``. With none, everything is pinned anew.
"""

import asyncio
import json
import subprocess
import sys

import rattler

from rackwright.base.paths import content_root
from rackwright.site.kubernetes import VERSIONS as KUBERNETES
from rackwright.toolchain.downloads import PINS
from rackwright.toolchain.install import BOOTSTRAP, REPAIR_REQUIREMENTS, REQUIREMENTS

# Of these only the package itself is taken.
PROGRAMS = {
    "minio": "minio-server",
    "mc": "minio-client",
    "rclone": "rclone",
    "crane": "crane",
    "helm": "kubernetes-helm",
    "kubectl": f"kubernetes-client =={KUBERNETES[-1]}",
    "pulumi": "pulumi-core",
    "pulumi-language-python": "pulumi-sdk-python",
    **{f"kubernetes-{part}-{v}": f"kubernetes-{part} =={v}" for v in KUBERNETES for part in ("node", "server")},
    "etcd": "etcd",  # Patroni's.
    "coredns": "coredns",
    "go": "go 1.26.*",
    "groovy": "groovy",  # It and Java run the Jenkinsfile in a test.
    "java": "openjdk 21.*",
    "glibc": "sysroot_linux-64 ==2.34",
}
# MLflow's package allows releases of OpenTelemetry that it cannot import.
_MLFLOW = ("python 3.13.*", "mlflow-skinny 3.*", "opentelemetry-sdk >=1.30", "boto3")
ENVIRONMENTS = {
    "python": ["python 3.13.*"],
    "image-mlflow": [
        *_MLFLOW,
        *("mlflow-ui", "flask-cors", "graphene", "numpy", "starlette <1"),
        *("alembic", "sqlalchemy 2.0.*", "psycopg2"),
    ],
    "apptainer": ["apptainer"],
    "lab-pytorch": [*_MLFLOW, "pytorch * cpu_generic*", "numpy", "openmpi", "mpi4py", "bash", "coreutils", "openssh"],
    "lab-mvapich": ["mvapich"],
    "lab-triton": ["python 3.12.*", "numpy <2", "bash"],  # With NumPy 2, Triton answers with a shape error.
}
OLDEST_GLIBC = "2.34"  # That of our images. Ubuntu 22.04 has 2.35.


def solve(*specs: str) -> list[dict[str, str]]:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in (("__glibc", OLDEST_GLIBC), ("__unix", "0"), ("__linux", "5.15"))
    ]
    solving = rattler.solve(["conda-forge"], specs, platforms=["linux-64", "noarch"], virtual_packages=system)
    records = sorted(asyncio.run(solving), key=lambda record: record.file_name)
    return [{"subdir": r.subdir, "file": r.file_name, "sha256": (r.sha256 or b"").hex()} for r in records]


def pin(name: str) -> list[dict[str, str]]:
    if name in ENVIRONMENTS:
        return solve(*ENVIRONMENTS[name])
    return [entry for entry in solve(PROGRAMS[name]) if entry["file"].rsplit("-", 2)[0] == PROGRAMS[name].split()[0]]


def pin_requirements() -> None:
    compile_ = ["uv", "pip", "compile", "--quiet", "--system-certs", "--generate-hashes", "--no-header"]
    compile_ += ["--no-annotate", "--python-platform=x86_64-manylinux_2_35", "--only-binary=:all:"]
    package = ["pyproject.toml", "--python-version=3.13", "--group=repair"]
    for target, selection in (
        (BOOTSTRAP, ["--python-version=3.10", "--group=bootstrap"]),
        (REQUIREMENTS, [*package, "--extra=controller", "--group=dev", "--group=bootstrap"]),
        (REPAIR_REQUIREMENTS, [*package, f"--constraints={REQUIREMENTS}"]),  # So a bundle has its wheels already.
    ):
        subprocess.run([*compile_, *selection, "-o", target], cwd=content_root(), check=True)


def main(chosen: list[str]) -> None:
    before = json.loads(PINS.read_text())
    pins = {name: before[name] if chosen and name not in chosen else pin(name) for name in ENVIRONMENTS | PROGRAMS}
    groups = (f'"{name}": [\n  ' + ",\n  ".join(map(json.dumps, entries)) + "\n]" for name, entries in pins.items())
    PINS.write_text("{\n" + ",\n".join(groups) + "\n}\n")
    if not chosen or "requirements" in chosen:
        pin_requirements()


if __name__ == "__main__":
    main(sys.argv[1:])
