"""Turns what was found into the data of cluster.yml."""

import re
from collections import defaultdict
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from itertools import count
from typing import Any, NamedTuple, get_args

from rackwright.fabric.adopt import NUMBERED
from rackwright.fabric.audit import listing
from rackwright.operations.discover import groups, networks, storage
from rackwright.operations.discover.found import Facts, Found, in_half, usual
from rackwright.operations.discover.kinds import family, kinds, stem
from rackwright.operations.discover.profiles import profile_of
from rackwright.site.hardware import Gpus, shipped_names
from rackwright.site.layers import LAYERS
from rackwright.site.model import FORMAT, Cluster, OperatingSystem
from rackwright.site.ranges import UNNUMBERED
from rackwright.site.roster import build_roster
from rackwright.site.slurm import gpu_type

Data = dict[str, Any]


class Key(NamedTuple):
    """What the nodes of a group have in common."""

    profile: str
    role: str
    scheduler: str
    subnet: IPv4Network


@dataclass
class Description:
    found: Found
    name: str
    widest_gap: int
    """A group reserves addresses for the numbers that its range skips, so a full subnet needs small gaps."""

    def __post_init__(self) -> None:
        self.notes = list(self.found.notes)
        self.places = networks.attachments(self.found.nodes)
        self.members = self._kinds()
        self.nodes: dict[str, Facts] = {name: self.found.nodes[name] for some in self.members.values() for name in some}
        self.keys = self._keys()
        self.left_out = [name for name in self.found.logins if name not in self.keys]

    def _kinds(self) -> dict[str, list[str]]:
        """Return the nodes of each profile, and fill in ``profiles``."""
        usable = {
            name: facts
            for name, facts in self.found.nodes.items()
            if name in self.places and (NUMBERED.fullmatch(name) or re.fullmatch(UNNUMBERED, name))
        }
        members: dict[str, list[str]] = {}
        self.profiles: Data = {}
        for names in kinds(usable):
            profile = profile_of([usable[name] for name in names], self.found.fabrics)
            profile["interfaces"] = networks.interfaces_of([self.places[name] for name in names])
            gpus = profile.get("gpus") and Gpus.model_validate(profile["gpus"])
            wanted = f"{gpu_type(gpus).replace('_', '-')}-x{gpus.count}" if gpus else f"{stem(names[0])[:40]}-server"
            taken = {*members, *shipped_names()}
            name = next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in taken)
            members[name], self.profiles[name] = names, profile
        return members

    def _has_gpus(self, profile: str) -> bool:
        return any(self.nodes[name]["gpus"]["on_bus"] for name in self.members[profile])

    def _keys(self) -> dict[str, Key]:
        """A host that did not answer joins those of its name, so that no validation passes without it."""
        keys, known = {}, {scheduler: set(names) for scheduler, names in self.found.schedulers.items()}
        for profile, names in self.members.items():
            has_gpus = self._has_gpus(profile)
            for name in names:
                is_plane = "kubernetes" in known and self.nodes[name].get("is_control_plane") and not has_gpus
                role = "gpu" if has_gpus else "management" if is_plane else "cpu"
                scheduler = next((each for each in ("slurm", "kubernetes") if name in known.get(each, ())), "none")
                keys[name] = Key(profile, role, scheduler, self.places[name]["management"].address.network)
        by_family = defaultdict(list)
        for name, key in keys.items():
            by_family[family(name)].append(key)
        return keys | {name: like for name in self.found.unreachable if (like := usual(by_family[family(name)]))}

    def _subnet(self, network: str) -> IPv4Network | None:
        """Kubernetes' control planes are in the management network's own subnet."""
        planes = [name for name in self.nodes if self.keys[name].role == "management" and network == "management"]
        return usual(
            own[network].address.network for name in planes or self.nodes if network in (own := self.places[name])
        )

    def _networks(self) -> Data:
        by_kind = {profile: [self.places[name] for name in names] for profile, names in self.members.items()}
        on_ipoib = ["ipoib" in in_half(by_kind[name]) for name, profile in self.profiles.items() if "hcas" in profile]
        wanted = {"management": True, "ipoib": on_ipoib and all(on_ipoib)}
        wanted["data"] = any("data" in profile["interfaces"] for profile in self.profiles.values())
        found = {
            name: networks.network_of(name, subnet, list(by_kind.values()))
            for name in ("management", "data", "ipoib")
            if wanted[name] and (subnet := self._subnet(name))
        }
        main, subnets = found["management"], {key.subnet for key in self.keys.values()}
        for subnet in sorted(subnets):
            gateway = networks.gateway_of(subnet, list(self.nodes.values()))
            entry: Data = {"gateway": gateway} if gateway else {}
            if str(subnet) == main["cidr"]:
                main |= entry
            else:
                vlan = usual(self.places[n]["management"].vlan for n in self.nodes if self.keys[n].subnet == subnet)
                entry = {"cidr": str(subnet), **entry, **({"vlan": vlan} if vlan else {})}
                main.setdefault("subnets", {})[_rack(subnet)] = entry
        return found

    def _versions(self, names: list[str]) -> Data:
        nodes = [self.nodes[name] for name in names]
        found = {
            "kernel": usual(f.get("kernel") for f in nodes),
            "nvidia_driver": usual(f["gpus"]["driver"] for f in nodes),
        }
        return {key: version for key, version in found.items() if version}

    def _groups(self, described: Data) -> Data:
        by_key = defaultdict(list)
        for name, key in self.keys.items():
            by_key[key].append(name)
        taken = set(self.keys)
        runs = {
            groups.group_name(run, taken): (key, run)
            for key, names in by_key.items()
            for run in groups.runs(names, self.widest_gap)
        }
        addresses = {name: self.places[name]["management"].address.ip for name in self.nodes}
        liked = {
            name: (run.capacity, groups.present_offset(run, addresses, key.subnet)) for name, (key, run) in runs.items()
        }
        liked = liked if self.widest_gap > 1 else {name: (capacity, None) for name, (capacity, _) in liked.items()}
        main, routed = described["management"], described["management"].get("subnets", {})

        def fitted(subnet: Data, wanted: Data, size: int) -> dict[str, int]:
            start = int(IPv4Network(subnet["cidr"]).network_address)
            return groups.offsets(
                wanted, size, {int(IPv4Address(subnet["gateway"])) - start} if "gateway" in subnet else set()
            )

        size = min(IPv4Network(network["cidr"]).num_addresses for network in described.values())
        in_main = {name: liked[name] for name, (key, _) in runs.items() if _rack(key.subnet) not in routed}
        offsets = fitted(main, in_main | {name: (liked[name][0], None) for name in runs if name not in in_main}, size)
        found: Data = {}
        versions = {profile: self._versions(names) for profile, names in self.members.items()}
        for name, (key, run) in runs.items():
            found[name] = {"role": key.role, "nodes": run.nodes, "profile": key.profile}
            found[name] |= {"scheduler": key.scheduler} if self.found.schedulers and key.role != "management" else {}
            found[name] |= {"first_number": run.first, "offset": offsets[name], "capacity": run.capacity}
            found[name]["versions"] = dict(versions[key.profile])
        for rack, subnet in routed.items():
            own = {name: liked[name] for name, (key, _) in runs.items() if _rack(key.subnet) == rack}
            for name, offset in fitted(subnet, own, IPv4Network(subnet["cidr"]).num_addresses).items():
                found[name] |= {"racks": rack, "subnet_offset": offset}
        return found

    def _addresses(self, data: Data) -> Data:
        """Return the addresses that do not follow from the offsets. One that a node lacks must be no other's."""
        actual = {name: {key: place.address.ip for key, place in self.places[name].items()} for name in self.nodes}
        taken = {address for own in actual.values() for address in own.values()}
        found: Data = defaultdict(dict)
        roster = build_roster(Cluster.model_validate(data), [])
        derived = {address for node in roster for address in node.addresses.values()}
        for node in roster:
            for key, address in node.addresses.items():
                wanted, network = actual.get(node.name, {}).get(key), node.networks[key]
                if wanted is None and address in taken:
                    free = (each for each in network.cidr.hosts() if each not in taken and each not in derived)
                    wanted = next((each for each in free if each != network.gateway), None)
                if wanted and wanted != address:
                    taken.add(wanted)
                    found[node.name][key] = str(wanted)
        return {name: {"addresses": own} for name, own in found.items()}

    def _storage(self) -> Data:
        by_kind = {profile: [self.nodes[name] for name in names] for profile, names in self.members.items()}
        found = storage.shared(list(by_kind.values()), self.notes)
        point, drives = storage.scratch({name: nodes for name, nodes in by_kind.items() if self._has_gpus(name)})
        for profile, own in drives.items():
            self.profiles[profile]["data_disks"] = own
        return found | ({"scratch_mount": point} if drives else {})

    def _remarks(self) -> None:
        for name, profile in self.profiles.items():
            nodes, hcas = [self.nodes[node] for node in self.members[name]], profile.get("hcas", [])
            if not self._has_gpus(name):
                continue
            if "gpus" not in profile:
                self.notes.append(
                    f"nvidia-smi names no known model of GPU on {listing(self.members[name])}. Add `gpus` to {name}."
                )
            if others := [hca["device"] for hca in hcas if hca["use"] == "storage"]:
                self.notes.append(
                    f"In {name}, these ports are taken to be for storage, and get no load: {listing(others)}."
                )
            if not hcas and any(port["up"] and port["link_layer"] == "Ethernet" for f in nodes for port in f["ports"]):
                self.notes.append(
                    f"If {name} has RoCE rails, describe them as docs/roce.md says. Until then they have no target."
                )
            if any(gpu["mig_mode"] == "Enabled" for facts in nodes for gpu in facts["gpus"]["listed"]):
                self.notes.append(
                    f"Some GPUs of {name} are split by MIG, and cannot run the benchmarks. Describe them in gpu.mig."
                )
        if self.left_out:
            self.notes.append(
                f"These are not in the site: {listing(self.left_out)}. A node needs a name such as gpu01 or head, "
                "and an IPv4 address on Ethernet. One that did not answer needs others of its name. "
                "No run is accepted while validation.undescribed_hosts lists them."
            )

    def data(self) -> Data:
        described, file_systems = self._networks(), self._storage()
        systems = {usual(self.nodes[name].get("os") for name in names) for names in self.members.values()}
        domain = usual(facts["hostname"].partition(".")[2].lower() or None for facts in self.nodes.values())
        has_fabric = any("hcas" in profile for profile in self.profiles.values())
        external = {"ethernet", "gpu", "benchmarks", "scratch", "mounts", "storage", *self.found.schedulers}
        external |= {"infiniband", "subnet_manager"} if has_fabric else set()
        data: Data = {
            "format": FORMAT,
            "name": self.name,
            "domain": domain or f"{self.name}.example.com",
            "state_url": state_url(self.name),
            "versions": {"os": min(filter(None, systems))}
            if len(systems) == 1 and systems < {*get_args(OperatingSystem)}
            else {},
            "layers": {layer: "external" if layer in external else "off" for layer in LAYERS},
            "networks": described,
            "racks": list(described["management"].get("subnets", ())),
            "profiles": self.profiles,
            "groups": self._groups(described),
            "storage": file_systems,
        }
        if "slurm" in self.found.schedulers:
            data["slurm"] = {"controllers": [self.found.slurm_host]}
        if "kubernetes" in self.found.schedulers:
            data["kubernetes"] = {"inference_probe": False}
        data["nodes"] = self._addresses(data)
        self._remarks()
        return {key: value for key, value in data.items() if value}


def _rack(subnet: IPv4Network) -> str:
    """No node says in which rack it stands. Each routed subnet is given one."""
    return f"subnet-{str(subnet.network_address).replace('.', '-')}"


def state_url(name: str) -> str:
    return f"~/.local/state/rackwright/{name}"
