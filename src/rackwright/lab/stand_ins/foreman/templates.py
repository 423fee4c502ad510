"""Renders a host's templates. Of ERB the stand-in knows only the expressions that Rackwright's templates use."""

import base64
import hashlib
import re
import textwrap
from ipaddress import IPv4Network

from rackwright.lab.stand_ins.foreman.records import Entry, Records, RefusalError

_KERNEL_OPTIONS = "snippet('preseed_kernel_options_autoinstall', variables: {add_userdata_quotes: true}).strip"


def _render(template: str, values: dict[str, str]) -> str:
    def replace(tag: re.Match[str]) -> str:
        if tag[0] == "<%%":
            return "<%"
        if tag[1] and tag[1] not in values:
            raise RefusalError(f"the stand-in cannot render {tag[0]}", 500)
        return values.get(tag[1], "")

    return re.sub(r"<%%|<%= (.*?) %>|<% #.*\n-%>\n", replace, template)


def boot_files(records: Records, host: Entry) -> dict[str, str]:
    """The installer's kernel and then its initrd: each one's path in the TFTP root, and the URL that it comes from."""
    medium = records.find("media", host["medium_id"])
    folder, major = f"{medium['path']}/casper", records.find("operatingsystems", host["operatingsystem_id"])["major"]
    digest = base64.urlsafe_b64encode(hashlib.sha1(f"{folder}{major}".encode()).digest()).decode()
    name = re.sub(r"[^a-z0-9_]+", "-", medium["name"].lower()).strip("-")
    prefix = f"boot/{name}-{re.sub('[-_]', '', digest)[1:13]}"
    return {f"{prefix}-{file}": f"{folder}/{file}" for file in ("vmlinuz", "initrd")}


def _kernel_options(name: str, mac: str, medium: str, url: str) -> str:
    return (
        f"ip=dhcp BOOTIF={mac} ramdisk_size=1500000 fsck.mode=skip autoinstall url={medium}.iso "
        f'cloud-config-url=/dev/null "ds=nocloud-net;s={url}/userdata/{mac}/" console-setup/ask_detect=false '
        "locale=en_US localechooser/translation/warn-light=true localechooser/translation/warn-severe=true "
        f"hostname={name} domain={name.partition('.')[2]}"
    )


def render(records: Records, host: Entry, kind: str, url: str) -> str:
    """Render the host's template of a kind. ``url`` is where installers reach Foreman, such as http://NAME."""
    scope = {
        "operatingsystem_id": host["operatingsystem_id"],
        "template_kind_id": records.find("template_kinds", kind)["id"],
    }
    if not (defaults := records.where("os_default_templates", **scope)):
        raise RefusalError(f"{host['name']} has no {kind} template", 404)
    (port,) = records.where("interfaces", host_id=host["id"], provision=True)
    subnet = records.find("subnets", port["subnet_id"])
    layout = _render(records.find("ptables", host["ptable_id"])["layout"], {})
    kernel, initrd = boot_files(records, host)
    query = f"?token={host['token']}" if host["build"] else ""
    values = {
        "@host.shortname": host["name"].partition(".")[0],
        "@host.ip": port["ip"],
        "@host.mac": port["mac"],
        "@host.subnet.cidr": str(IPv4Network(f"{subnet['network']}/{subnet['mask']}").prefixlen),
        "@host.subnet.gateway": subnet.get("gateway") or "",
        "@host.diskLayout": layout,
        "indent(2) { @host.diskLayout }": textwrap.indent(layout, "  "),
        "@kernel": kernel,
        "@initrd": initrd,
        _KERNEL_OPTIONS: _kernel_options(
            host["name"], port["mac"], records.find("media", host["medium_id"])["path"], url
        ),
        **{f"foreman_url('{end}')": f"{url}/unattended/{end}{query}" for end in ("built", "failed", "provision")},
    }
    return _render(records.find("provisioning_templates", defaults[0]["provisioning_template_id"])["template"], values)
