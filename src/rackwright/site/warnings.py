"""What `check` says about a site that is valid, and probably not what its operator wants."""

from pathlib import Path

import yaml

from rackwright.site.load import Site


def _variable_files(site: Site) -> list[Path]:
    """Those that reach the management nodes, which run Alertmanager."""
    servers = [node for node in site.nodes if node.role == "management"]
    groups = {"all", "layer_monitoring", "role_management", "state_in_service", *(node.group for node in servers)}
    names = [*(f"group_vars/{group}" for group in groups), *(f"host_vars/{node.name}" for node in servers)]
    endings = ("", ".yml", ".yaml", ".json", "/**/*")
    return [file for name in names for ending in endings for file in site.folder.glob(name + ending) if file.is_file()]


def _names_a_receiver(text: bytes) -> bool:
    try:
        variables = yaml.load(text, yaml.BaseLoader)  # It takes !vault and !unsafe values as text.
    except yaml.YAMLError:
        return False
    receiver = variables.get("prometheus_receiver") if isinstance(variables, dict) else None
    if isinstance(receiver, dict):
        return any(value for key, value in receiver.items() if key.endswith("_configs"))
    return "{{" in str(receiver)


def unalerted(site: Site) -> list[str]:
    """Why nobody would hear of a fault. `check` needs no Vault password, so it cannot read an encrypted file."""
    if site.cluster.layers.monitoring != "managed":
        return [
            "monitoring is off, so nobody is alerted, and a node with a failed GPU keeps getting jobs. "
            "Unless you have monitoring of your own, add `monitoring: managed` to `layers`."
        ]
    texts = [file.read_bytes() for file in _variable_files(site)]
    if any(map(_names_a_receiver, texts)):
        return []
    encrypted = any(text.startswith(b"$ANSIBLE_VAULT") for text in texts)
    return [
        f"nobody is alerted{', unless an encrypted file names a receiver' if encrypted else ''}. "
        "Set prometheus_receiver in group_vars/layer_monitoring.yml, as docs/monitoring.md shows."
    ]
