"""Which memory the rails are loaded from, and that healthy nodes pass with either."""

import os

import pytest
from roce_evidence import Rails
from roce_site import ROCE
from sites import edited, plan_of

from rackwright.acceptance.checks.check import Status
from rackwright.lab.stand_ins import perftest as stand_in
from rackwright.node.probes import gpudirect, perftest

WITH_GPUS = edited("    hcas:", "    gpus: {count: 2, model: A100, architecture: ampere}\n    hcas:", text=ROCE)
CUDA = "--use_cuda=<cuda device id> --use_cuda_bus_id=<cuda full BUS id>"
# As in a DGX A100: one root port and one switch above two more switches, each with an adapter and a GPU.
TOP = "devices/pci0000:00/0000:00:01.1/0000:01:00.0"
PLACES = {
    "mlx5_0": f"{TOP}/0000:02:00.0/0000:03:00.0/0000:04:10.0/0000:0c:00.0",
    "mlx5_1": f"{TOP}/0000:02:04.0/0000:0d:00.0/0000:0e:10.0/0000:12:00.0",
    "mlx5_2": "devices/pci0000:e0/0000:e0:03.1/0000:e1:00.0",
}
GPUS = [f"{TOP}/0000:02:00.0/0000:03:00.0/0000:04:00.0/0000:07:00.0", f"{TOP}/0000:02:04.0/0000:0d:00.0/0000:0f:00.0"]


class SharedRootPort(Rails):
    """Two adapters that read host memory at the same time get half their rate each."""

    def _gpudirect(self, _host, devices):
        return {"options": {name: ["--use_cuda_bus_id=0000:07:00.0"] for name in devices}}

    def _rate(self, ends, jobs):
        from_host = {job["device"] for job in jobs if not job["memory"]}
        return 388 / len(from_host) if from_host else 362


@pytest.mark.parametrize(
    ("answer", "words", "calls"),
    [
        (None, "from GPU memory, a healthy rail of 400 Gb/s carries 362 Gb/s", 6),
        ({"obstacle": "no CUDA"}, "from host memory (no CUDA), a healthy rail of 400 Gb/s carries 388 Gb/s", 12),
        ({"error": "no answer"}, "from host memory (no answer)", 12),
    ],
)
def test_adapters_that_share_a_root_port_pass(tmp_path, answer, words, calls):
    rails = SharedRootPort(plan_of(tmp_path, WITH_GPUS))
    rails.answers["gpudirect"] = answer
    rails.evidence()
    assert sum(name == "perftest" for _, name, _ in rails.calls) == calls
    result = rails.result("roce-bandwidth")
    assert (result.status, words in result.message) == (Status.PASS, True), result.message


def test_host_memory_is_held_to_the_higher_target(tmp_path):
    rails = Rails(plan_of(tmp_path, WITH_GPUS), gbits_s=362)
    rails.answers["gpudirect"] = {"obstacle": "no CUDA"}
    assert rails.findings() == [("roce", "fabric.all_slow")]


def program(folder, name, text):
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)


@pytest.fixture
def node(tmp_path, monkeypatch):
    for link, place in [*((f"class/infiniband/{n}/device", p) for n, p in PLACES.items()), *((None, p) for p in GPUS)]:
        (device := tmp_path / place).mkdir(parents=True)
        (device / "vendor").write_text("0x15b3\n" if link else "0x10de\n")
        (device / "class").write_text("0x020700\n" if link else "0x030200\n")
        for name in filter(None, (link, f"bus/pci/devices/{device.name}")):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).symlink_to(device)
    monkeypatch.setattr(gpudirect, "SYS", tmp_path)
    monkeypatch.setattr(gpudirect, "DRIVER", tmp_path / "version")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    gpudirect.DRIVER.write_text("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05\n")
    program(tmp_path, "ib_write_bw", f"#!/bin/sh\necho '{CUDA} --use_cuda_dmabuf'")
    return tmp_path


def test_each_adapter_gets_its_nearest_gpu_by_dma_buf_or_peermem(node):
    assert gpudirect.main(["mlx5_1", "mlx5_0"])["options"] == {
        "mlx5_0": ["--use_cuda_bus_id=0000:07:00.0", "--use_cuda_dmabuf"],
        "mlx5_1": ["--use_cuda_bus_id=0000:0f:00.0", "--use_cuda_dmabuf"],
    }
    (node / "module/nvidia_peermem").mkdir(parents=True)
    assert gpudirect.main(["mlx5_0"])["options"] == {"mlx5_0": ["--use_cuda_bus_id=0000:07:00.0"]}


def test_what_keeps_perftest_from_gpu_memory_is_named(node):
    assert "no PCIe switch" in gpudirect.main(["mlx5_0", "mlx5_2"])["obstacle"]
    program(node, "ib_write_bw", f"#!/bin/sh\necho '{CUDA}'")
    assert "neither" in gpudirect.main(["mlx5_0"])["obstacle"]
    gpudirect.DRIVER.unlink()
    assert "not loaded" in gpudirect.main(["mlx5_0"])["obstacle"]
    program(node, "ib_write_bw", f'#!/bin/sh\nexec python3 -I {stand_in.__file__} "$@"')
    assert "without CUDA" in gpudirect.main(["mlx5_0"])["obstacle"]


def test_only_bandwidth_is_measured_from_gpu_memory(node):
    for tool in ("ib_write_bw", "ib_write_lat"):
        program(node, tool, '#!/bin/sh\necho "$@"')
    job = {"device": "x", "port": 1, "options": ["--gid-index=3"], "memory": ["--use_cuda=0"], "timed": True}
    (output,) = perftest.main([job | {"server": "peer"}], seconds=4, size=65536, writes=1000)["outputs"]
    assert output["ib_write_bw"].endswith(
        "--size=65536 --qp=2 --duration=4 --report_gbits --gid-index=3 --use_cuda=0 peer\n"
    )
    assert output["ib_write_lat"].endswith("--iters=1000 --gid-index=3 peer\n")
