"""The objects that a site's hosts share in Foreman, as the foreman_config role takes them."""

from typing import Any

from rackwright.adapters.foreman import autoinstall, site_files
from rackwright.plan.provision_variables import label, proxy_name, subnet_label, system_name
from rackwright.site import Site
from rackwright.site.model import Cluster
from rackwright.site.networks import NetworkName
from rackwright.site.provisioning import UBUNTU_RELEASES

Entry = dict[str, Any]
_PXE_LOADER = "Grub2 UEFI SecureBoot"  # It is shim, which also boots a server that has Secure Boot off.


def _subnets(cluster: Cluster, name: NetworkName, domain: str, *services: str) -> list[Entry]:
    return [
        {
            "name": subnet_label(cluster, name, owner),
            "network": str(network.cidr.network_address),
            "cidr": network.cidr.prefixlen,
            "gateway": str(network.gateway) if network.gateway else None,
            **dict(zip(("dns_primary", "dns_secondary"), map(str, cluster.dns_servers), strict=False)),
            "domains": [domain],
            **{f"{service}_proxy": proxy_name(cluster) for service in services},
        }
        for owner, network in cluster.networks[name].parts().items()
    ]


def site_objects(site: Site, console_password: str) -> dict[str, list[Entry]]:
    cluster, foreman = site.cluster, site.cluster.foreman
    assert foreman
    system = str(foreman.os or cluster.versions.os)
    release, version, keys = UBUNTU_RELEASES[system], system.partition("-")[2], site_files.ssh_keys(site)
    hashed = autoinstall.password_hash(cluster, console_password)
    domains = [cluster.domain, f"bmc.{cluster.domain}"]
    objects: dict[str, list[Entry]] = {
        "domains": [{"name": name} for name in domains],
        "subnets": [
            *_subnets(cluster, "management", domains[0], "dhcp", "tftp"),
            *_subnets(cluster, "bmc", domains[1], "dhcp", "bmc"),
        ],
        **{kind: [] for kind in ("systems", "media", "templates", "partition_tables", "hostgroups")},
    }

    def add(kind: str, medium: str, templates: dict[str, str], groups: list[str], first: list[Any]) -> None:
        title = label(cluster, f"{kind} {version}")
        name = system_name(cluster, is_dgx_os=kind != "Ubuntu")
        tables = [label(cluster, group) for group in groups]
        objects["systems"].append(
            {"name": name, "title": title, "major": version, "release_name": release, "ptables": tables}
        )
        objects["media"].append({"name": label(cluster, kind), "path": medium, "system": title})
        for role, text in templates.items():
            entry = {"name": label(cluster, f"{kind} {role}"), "kind": role, "template": text, "system": title}
            objects["templates"].append(entry)
        for group in groups:
            layout = autoinstall.partition_table(cluster.hardware(cluster.groups[group]).system_disks, first)
            own = label(cluster, group)
            objects["partition_tables"].append({"name": own, "layout": layout})
            place = {"domain": domains[0], "subnet": label(cluster, "management"), "pxe_loader": _PXE_LOADER}
            objects["hostgroups"].append(
                {"name": own, "operatingsystem": title, "medium": label(cluster, kind), "ptable": own, **place}
            )

    dgx = foreman.dgx_os
    servers = [name for name, group in cluster.groups.items() if not cluster.hardware(group).appliance]
    user_data = autoinstall.user_data(autoinstall.settings(cluster, release, keys, hashed, {}))
    templates = {"PXEGrub2": autoinstall.ubuntu_menu(), "user_data": user_data}
    add("Ubuntu", foreman.medium.rstrip("/"), templates, [n for n in servers if not (dgx and n in dgx.groups)], [])
    if dgx:
        vendor_settings, medium = site_files.vendor_settings(site, dgx.autoinstall), dgx.medium.rstrip("/")
        answers = autoinstall.dgx_answers(autoinstall.settings(cluster, release, keys, hashed, vendor_settings))
        templates = {"PXEGrub2": autoinstall.dgx_menu(medium), "provision": answers}
        add(
            "DGX OS",
            medium,
            templates,
            [n for n in servers if n in dgx.groups],
            vendor_settings.get("early-commands", []),
        )
    return objects
