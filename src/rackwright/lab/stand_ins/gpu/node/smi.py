"""A stand-in for nvidia-smi on H100s. A GPU with ``job`` set runs that process."""

import argparse
import zlib
from xml.etree import ElementTree

from . import driver
from .driver import Gpu, RefusalError

NAME = "NVIDIA H100 80GB HBM3"
_PROFILES = ("1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb")
_MODES = {"persistence_mode": "persistent", "mig.mode.current": "mig"}


def _mode(gpu: Gpu, key: str) -> str:
    return "Enabled" if gpu.get(key) else "Disabled"


def _facts(gpu: Gpu, joined: bool) -> dict[str, object]:
    generation, width = driver.link(gpu)
    link, reason = "pci/pci_gpu_link_info", "clocks_event_reasons/clocks_event_reason"
    return {
        "product_name": NAME,
        "persistence_mode": _mode(gpu, "persistent"),
        "mig_mode/current_mig": _mode(gpu, "mig"),
        "serial": f"165{zlib.crc32(gpu['uuid'].encode()):010d}",
        "uuid": gpu["uuid"],
        "vbios_version": gpu["vbios"],
        f"{link}/pcie_gen/max_link_gen": generation,
        f"{link}/pcie_gen/current_link_gen": generation,
        f"{link}/link_widths/max_link_width": "16x",
        f"{link}/link_widths/current_link_width": f"{width}x",
        "pci/replay_counter": 0,
        "performance_state": "P0",
        f"{reason}_gpu_idle": "Not Active" if gpu.get("job") else "Active",
        f"{reason}_hw_thermal_slowdown": "Active" if gpu.get("hot") else "Not Active",
        f"{reason}_hw_slowdown": "Active" if gpu.get("hot") else "Not Active",
        "fb_memory_usage/total": "81559 MiB",
        "gpu_power_readings/current_power_limit": "700.00 W",
        "gpu_power_readings/default_power_limit": "700.00 W",
        "ecc_mode/current_ecc": "Enabled",
        "ecc_errors/volatile/dram_correctable": 0,
        "ecc_errors/volatile/dram_uncorrectable": gpu.get("uncorrectable") or 0,
        "remapped_rows/remapped_row_unc": int(bool(gpu.get("remap_pending"))),
        "remapped_rows/remapped_row_pending": "Yes" if gpu.get("remap_pending") else "No",
        "temperature/gpu_temp": "93 C" if gpu.get("hot") else "31 C",
        "clocks/sm_clock": "1110 MHz" if gpu.get("hot") else "1980 MHz",
        "fabric/state": "Completed" if joined else "In Progress",
        "fabric/status": "Success" if joined else "N/A",
    }


def _query(gpus: list[Gpu]) -> str:
    root, joined = ElementTree.Element("nvidia_smi_log"), driver.is_active("nvidia-fabricmanager")
    ElementTree.SubElement(root, "driver_version").text = driver.version()
    ElementTree.SubElement(root, "attached_gpus").text = str(len(gpus))
    for gpu in (gpu for gpu in gpus if not gpu.get("lost")):
        top = ElementTree.SubElement(root, "gpu", id=f"0000{gpu['pci'].upper()}")
        for path, value in ({"minor_number": gpus.index(gpu)} | _facts(gpu, joined)).items():
            element = top
            for tag in path.split("/"):
                element = ElementTree.SubElement(element, tag) if (found := element.find(tag)) is None else found
            element.text = str(value)
        instances = ElementTree.SubElement(top, "mig_devices")
        for _ in gpu.get("instances", []) if gpu.get("computing") else ():
            ElementTree.SubElement(instances, "mig_device")
    ElementTree.indent(root, "\t")
    return f'<?xml version="1.0" ?>\n{ElementTree.tostring(root, "unicode")}'


def _samples(gpus: list[Gpu]) -> str:
    """The GPUs are busy while the node has a benchmark's pod. NVML gives 0x1 for idle, and 0x48 for heat."""
    is_loaded, lines = driver.runs_benchmarks(), []
    for gpu in gpus:
        is_busy = is_loaded or bool(gpu.get("job"))
        is_hot = gpu.get("hot") or (is_busy and gpu.get("hot_under_load"))
        reasons = (0x48 if is_hot else 0) | (0 if is_busy else 0x1)
        lines.append(f"0000{gpu['pci'].upper()}, {100 if is_busy else 0}, {93 if is_hot else 31}, {reasons:#018x}")
    return "\n".join(lines)


def _counters(gpu: Gpu, link: int) -> str:
    counts = {"Replay": (gpu.get("nvlink_replays") or 0) if link == 0 else 0, "Recovery": 0, "CRC": 0}
    return "".join(f"\t Link {link}: {kind} Errors: {count}\n" for kind, count in counts.items())


def _links(gpus: list[Gpu], with_counters: bool) -> str:
    lines = []
    for index, gpu in enumerate(gpus):
        lines.append(f"GPU {index}: {NAME} (UUID: {gpu['uuid']})")
        if gpu.get("mig"):
            lines.append("NVML: Unable to retrieve NVLink information as all links are inActive")
            continue
        for link in range(gpu["nvlinks"]):
            is_down = gpu.get("nvlink_down") == link
            if not with_counters:
                lines.append(f"\t Link {link}: {'<inactive>' if is_down else '26.562 GB/s'}")
            elif not is_down:
                lines.append(_counters(gpu, link))
    return "\n".join(lines)


def _matrix(gpus: list[Gpu]) -> str:
    up = [0 if gpu.get("mig") else gpu["nvlinks"] - (gpu.get("nvlink_down") is not None) for gpu in gpus]
    rows = [["", *(f"GPU{index}" for index in range(len(up))), "CPU Affinity", "NUMA Affinity"]]
    for index, own in enumerate(up):
        paths = [f"NV{min(own, other)}" if own and other else "SYS" for other in up]
        rows.append([f"GPU{index}", *paths[:index], " X ", *paths[index + 1 :], "0-1", "0"])
    return "\n".join(map("\t".join, rows))


def _mig(options: argparse.Namespace, gpus: list[Gpu], gpu: Gpu) -> str:
    if options.lgi:
        rows = [f"|   {n}  MIG {name}   |" for n, each in enumerate(gpus) for name in each.get("instances", [])]
        if not any(each.get("mig") for each in gpus):
            return "No MIG-enabled devices found."
        if not rows:
            raise RefusalError("No GPU instances found: Not Found", 6)
        return "\n".join(rows)
    if not gpu.get("mig"):
        raise RefusalError("No MIG-enabled devices found.", 6)
    if gpu.get("job") or (options.dgi and gpu.get("computing")):
        raise RefusalError("In use by another client", 19)
    if options.cgi:
        names = [*gpu.get("instances", []), *options.cgi.split(",")]
        if not {*names} <= {*_PROFILES} or sum(int(name[0]) for name in names) > 7:
            raise RefusalError("Failed to create GPU instances: Insufficient Resources", 255)
        gpu |= {"instances": names, "computing": options.C}
    elif options.dci:
        gpu["computing"] = False
    else:
        gpu["instances"] = []
    driver.save(gpus)
    return ""


def _reset(gpus: list[Gpu]) -> str:
    """As its manual says, a reset needs GPUs that no process has open, and completes a pending remap."""
    if any(gpu.get("job") for gpu in gpus) or any(map(driver.is_active, ("nvidia-dcgm", "nvidia-persistenced"))):
        raise RefusalError("The following GPUs could not be reset: In use by another client", 255)
    for gpu in (gpu for gpu in gpus if not gpu.get("is_damaged")):
        gpu |= {"uncorrectable": None, "remap_pending": None}
    driver.save(gpus)
    return "All done."


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="nvidia-smi", allow_abbrev=False)
    parser.add_argument("part", nargs="?", choices=("nvlink", "topo", "mig"))
    for flag in ("-q", "-x", "-s", "-e", "-m", "-lgi", "-dci", "-dgi", "-C", "--gpu-reset"):
        parser.add_argument(flag, action="store_true")
    for option in ("-i", "-pm", "-mig"):
        parser.add_argument(option, type=int)
    for option in ("-cgi", "--query-gpu", "--query-compute-apps", "--format"):
        parser.add_argument(option)
    return parser.parse_args(words)


def main(*words: str) -> str:
    options, gpus = _parse(list(words)), driver.gpus()
    lost = [f"Unable to determine the device handle for GPU{g['pci']}: Unknown Error" for g in gpus if g.get("lost")]
    if lost:
        raise RefusalError("\n".join([*lost, *([_query(gpus)] if options.q and options.x else [])]), 255)
    if options.q and options.x:
        return _query(gpus)
    if options.gpu_reset:
        return _reset(gpus)
    if options.part == "mig":
        return _mig(options, gpus, gpus[options.i or 0])
    if options.part:
        return _links(gpus, options.e) if options.part == "nvlink" else _matrix(gpus)
    if options.query_compute_apps:
        return "\n".join(str(gpu["job"]) for gpu in gpus if gpu.get("job"))
    if options.query_gpu == "pci.bus_id,utilization.gpu,temperature.gpu,clocks_throttle_reasons.active":
        return _samples(gpus)
    if key := _MODES.get((options.query_gpu or "").removeprefix("index,")):
        return "\n".join(f"{index}, {_mode(gpu, key)}" for index, gpu in enumerate(gpus))
    if options.pm is None and options.mig is None:
        raise RefusalError("The stand-in for nvidia-smi does not know these options. Try -q -x.", 2)
    for gpu in gpus if options.i is None else [gpus[options.i]]:
        if options.mig is not None and (gpu.get("job") or gpu.get("instances")):
            raise RefusalError("In use by another client", 19)
        gpu |= {"persistent": options.pm} if options.mig is None else {"mig": options.mig}
    driver.save(gpus)
    return "All done."
