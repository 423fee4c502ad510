"""Tells a value that exists and that Rackwright does not support from a misspelling of one that it does."""

import re
from collections.abc import Iterable

from rackwright.site.problems import suggest

# By the key that takes them: the field's other values, in lower case and with only their letters and digits.
_EXIST = {
    "os": r"(rocky|rhel|redhat|centos|alma|oracle|fedora|sles|suse|opensuse|amazon|flatcar|talos|dgxos|windows).*"
    r"|(ol|el)\d+|(ubuntu|debian)\d+(lts)?",
    "speed": r"[sdqfehnxgl]dr\d*|\d+x[sdqfehnxgl]dr|\d+(g|gbe|t|tbe)",
    "architecture": r"fermi|kepler|maxwell|pascal|rubin|verarubin|blackwellultra|[cr]dna\d?|gaudi\d?|mi\d+[a-z]?",
    "profile": r"[dhm]gx(g?[abhpvr]\d+[a-z0-9]*|station.*|spark)|(gb|gh|vr)\d+.*|nvl\d+|ess\d+|sss\d+|mi\d+[a-z]?",
    "routing_engine": r"dor|sssp|nue|file|torus2qos|dfp2?|ardor|artorus|kdorhc|pqft|chain",
    "bond_mode": r"balance(rr|xor|tlb|alb)|broadcast",
    "mpi": r"mpich|intelmpi|impi|hpcx|craympich|spectrummpi",
    "driver": r"mlnxofed|mofed|docaroce|docaall",
    "kind": r"lustre|weka(fs)?|beegfs|ceph(fs)?|nfs|vast|daos",
    "role": r"bastion",
    "scheduler": r"pbs(pro)?|openpbs|torque|lsf|sge|uge|flux|htcondor|nomad",
    "pod_network": r"calico|cilium|flannel|weave|kubeovn",
    "protocol": r"snmp|wsman|racadm|ribcl",
    "monitoring": r"external",
    "type": r"nis",
}


def _letters(value: str) -> str:
    return re.sub(r"[^a-z0-9]", "", value.lower()[:80])


def is_unsupported(key: str, value: str, supported: Iterable[str]) -> bool:
    """Whether the value is one that the field knows, and no other spelling of a supported one."""
    letters = _letters(value)
    is_known = key in _EXIST and re.fullmatch(_EXIST[key], letters)
    return bool(is_known) and letters.removesuffix("lts") not in map(_letters, supported)


def remedy_for(key: str, value: str, supported: Iterable[str]) -> str:
    """What to say of a value that ``key`` does not take."""
    choices = list(supported)
    if is_unsupported(key, value, choices):
        own = " For other servers, write a profile under 'profiles'." if key == "profile" else ""
        own = " Mount it under storage.mounts, and leave 'kind' out." if key == "kind" else own
        return f"That is unsupported. Rackwright supports: {', '.join(choices)}.{own}"
    return suggest(value, choices)
