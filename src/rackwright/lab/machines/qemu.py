"""QEMU's command line for a node, and its monitor."""

import json
import os
import re
import socket
from pathlib import Path
from typing import Any

from rackwright.base.errors import RackwrightError
from rackwright.lab import home
from rackwright.lab.machines import hardware
from rackwright.site.roster import Node

FIRMWARE = Path("/usr/share/OVMF/OVMF_CODE_4M.fd")
FIRMWARE_SETTINGS = Path("/usr/share/OVMF/OVMF_VARS_4M.fd")
_MEMORY_MIB = 3072


def accelerator(cpuinfo: str, has_kvm: bool) -> list[str]:
    """KVM if the CPU offers it, and else software emulation. /dev/kvm can be there without the CPU's support."""
    if has_kvm and re.search(r"^flags\s*:.*\b(vmx|svm)\b", cpuinfo, re.MULTILINE):
        return ["-accel", "kvm", "-cpu", "host"]
    # Emulated vector and string instructions are slower than the plain code that programs have for an older CPU.
    # QEMU 7.2's CMPXCHG16B can put an earlier operand into EFLAGS. The kernel's slab allocator uses it where the CPU
    # has it, and an interrupt just then ends in a double fault.
    return ["-accel", "tcg", "-cpu", "Nehalem,-cx16"]


def command(host: Node, from_network: bool) -> list[str]:
    folder = home.node_folder(host.name)
    words = [
        *("qemu-system-x86_64", "-name", host.name, "-nodefaults", "-no-user-config", "-display", "none"),
        *accelerator(Path("/proc/cpuinfo").read_text(), os.access("/dev/kvm", os.W_OK)),
        *("-machine", "q35,smm=off,sata=off", "-m", str(_MEMORY_MIB), "-boot", "strict=on"),
        *("-smbios", f"type=1,serial={host.serial or host.name}"),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={FIRMWARE}"),
        *("-drive", f"if=pflash,format=raw,file={folder / FIRMWARE_SETTINGS.name}"),
        *("-chardev", f"socket,id=console,path={folder}/console,server=on,wait=off,logfile=/dev/stdout,logappend=on"),
        *("-serial", "chardev:console", "-qmp", f"unix:{folder}/monitor,server=on,wait=off"),
        *("-device", "virtio-rng-pci,addr=2"),
    ]
    for index, port in enumerate(hardware.ports(host)):
        link = f"mac={port.mac},speed={port.speed_mbits_s},duplex=full" + (
            ",bootindex=1" if from_network and not index else ""
        )
        words += ["-netdev", f"tap,id={port.switch_port},ifname={port.switch_port},script=no,downscript=no"]
        words += [
            "-device",
            f"virtio-net-pci,id={port.name},netdev={port.switch_port},addr={port.slot:x},romfile=,{link}",
        ]
    for index, drive in enumerate(hardware.drives(host)):
        name = drive.file.stem
        words += ["-drive", f"if=none,id={name},format=raw,cache=unsafe,discard=unmap,file={drive.file}"]
        boot = "" if index else ",bootindex=2"
        words += ["-device", f"nvme,drive={name},serial={host.name}-{drive.slot},addr={drive.slot:x}{boot}"]
    return words


def ask(host: Node, request: str, **arguments: Any) -> Any:
    """Send one QMP command to a running machine, and return its answer."""
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.settimeout(60)
        monitor.connect(str(home.node_folder(host.name) / "monitor"))
        for message in ({"execute": "qmp_capabilities"}, {"execute": request, "arguments": arguments, "id": 1}):
            monitor.sendall(json.dumps(message).encode())
        answer = next(reply for reply in map(json.loads, monitor.makefile()) if reply.get("id"))
    if "error" in answer:
        raise RackwrightError(f"QEMU refuses {request} for {host.name}: {answer['error']['desc']}")
    return answer["return"]
