"""Real DHCP and TFTP for the virtual machines: dnsmasq serves what the stand-in Foreman's proxy would."""

import shutil
import subprocess
import urllib.request

from rackwright.base.files import write_atomically
from rackwright.lab import home
from rackwright.lab.machines import image
from rackwright.lab.stand_ins.foreman import proxy, records

LOG = home.HUB / "dnsmasq.log"
_ROOT = home.HUB / "tftp"


def _command(stored: records.Records) -> list[str]:
    """Shim finds GRUB by the boot file in BOOTP's own field, as ISC's server sends it, and not in option 67."""
    network = home.plan().cluster.networks["management"].cidr
    words = [
        *("dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--user=root", "--port=0"),
        *(f"--log-facility={LOG}", "--interface=management", "--leasefile-ro", "--dhcp-authoritative"),
        *(f"--dhcp-range={network.network_address},static,{network.netmask}", "--dhcp-no-override"),
        *("--enable-tftp", f"--tftp-root={_ROOT}"),
    ]
    for entry in proxy.reservations(stored):
        if entry.boot_file:
            words.append(f"--dhcp-host={entry.mac},set:{entry.name},{entry.address}")
            words.append(f"--dhcp-boot=tag:{entry.name},{entry.boot_file}")
    return words


class Proxy:
    """Runs in the hub's namespace."""

    def __init__(self) -> None:
        shutil.rmtree(_ROOT, ignore_errors=True)
        write_atomically(_ROOT / "grub2/grub.cfg", b"configfile /grub2/grub.cfg-$net_default_mac\n")
        (_ROOT / "grub").symlink_to("grub2")  # Where Debian's signed GRUB looks.
        for loader in (image.SHIM, image.NETWORK_GRUB):
            shutil.copyfile(home.IMAGE / loader, _ROOT / "grub2" / loader)
        self._dnsmasq: subprocess.Popen[bytes] | None = None
        with records.opened(home.FOREMAN) as stored:
            self._serve(_command(stored))

    def _serve(self, command: list[str]) -> None:
        if self._dnsmasq and self._dnsmasq.args == command:
            return
        if self._dnsmasq:
            self._dnsmasq.terminate()
            self._dnsmasq.wait()
        self._dnsmasq = subprocess.Popen(command)

    def publish(self, stored: records.Records) -> None:
        """Bring the reservations and the TFTP root into line with Foreman's hosts."""
        for path, text in proxy.grub_configs(stored, f"http://{home.gateway()}").items():
            write_atomically(_ROOT / path, text.encode())
        for link, target in proxy.loader_links(stored).items():
            if not (_ROOT / link).is_symlink():
                (_ROOT / link).symlink_to(_ROOT / target)
        for path, url in proxy.boot_files(stored).items():
            if not (_ROOT / path).exists():
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as answer:
                    write_atomically(_ROOT / path, answer.read())
        self._serve(_command(stored))
