"""What AWX offers for a site: a template for each playbook, and what each asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rackwright.acceptance.levels import LEVELS

Record = dict[str, Any]
SCOPES = ("all", "hosts")
# The sync has no Vault password, and AWX's copy would rank group_vars/ wrongly. Jobs read them from the checkout.
SYNC_VARIABLES = {"ANSIBLE_VARS_ENABLED": "rackwright.cluster.site"}
STATE_TYPE = {
    "kind": "cloud",
    "inputs": {
        "fields": [
            {"id": "access_key", "label": "Access key", "type": "string"},
            {"id": "secret_key", "label": "Secret key", "type": "string", "secret": True},
            {"id": "authority", "label": "The S3 service's CA, in PEM", "type": "string", "multiline": True},
        ],
        "required": ["access_key", "secret_key", "authority"],
    },
    "injectors": {
        "file": {"template": "{{ authority }}"},
        "env": {
            "AWS_ACCESS_KEY_ID": "{{ access_key }}",
            "AWS_SECRET_ACCESS_KEY": "{{ secret_key }}",
            "AWS_CA_BUNDLE": "{{ tower.filename }}",
        },
    },
}


def _question(variable: str, text: str, choices: Sequence[str] = (), **more: Any) -> Record:
    kind = {"type": "multiplechoice", "choices": list(choices)} if choices else {"type": "text"}
    return {"variable": variable, "question_name": text, "required": False, **kind, **more}


_LEVEL = _question("validate_level", "Level. quick adds no load", LEVELS, default="quick", required=True)
_SCOPE = _question("validate_scope", "Scope. hosts leaves Kubernetes out", SCOPES, default="all", required=True)
WORKFLOW_SURVEY = (_LEVEL, _SCOPE)
_SURVEYS = {
    "add": [_question("add_nodes", "New nodes, such as gpu03,gpu[10-12]", required=True)],
    "bmc": [_question("bmc_accept_certificate", "Nodes whose BMC may show a new certificate")],
    "drain": [
        _question("drain_nodes", "Nodes, such as gpu03,gpu[10-12]", required=True),
        _question("drain_reason", "Why, for whoever finds them out of service", required=True),
    ],
    "move": [_question("move_nodes", "Nodes whose scheduler has changed", required=True)],
    "power": [
        _question("power_nodes", "Nodes, with commas between", required=True),
        _question("bmc_power", "Power", ("on", "off", "cycle", "shutdown")),
        _question("bmc_boot", "Next boot from", ("pxe", "disk", "cdrom", "bios")),
    ],
    "provision": [_question("provision_reinstall", "Installed nodes whose system disks are to be ERASED")],
    "replace": [_question("replace_nodes", "Dead nodes, whose new servers are to be ERASED", required=True)],
    "resume": [_question("resume_nodes", "Nodes that were drained", required=True)],
    "retire": [_question("retire_nodes", "Nodes whose state is retired", required=True)],
    "restore": [
        _question("restore_backup", "The backup that is to REPLACE what the cluster holds", required=True),
        _question("restore_parts", "Only these of kubernetes, mlflow, metadata and slurm, with commas between"),
    ],
    "storage_upkeep": [_question("scale_owner_migrate", "Migrate cold files", ("true", "false"), default="true")],
    "support": [_question("support_hours", "Hours of logs", default="24", required=True)],
    "switches": [_question("switches_disrupt", "Switches that may lose links, or be RESET and rebooted")],
    "upgrade": [
        _question("upgrade_at_once", "Workers at a time, after the canary", default="1", required=True),
        _question("upgrade_level", "Level of each node's validation", LEVELS, default="standard", required=True),
        _question("upgrade_reboot", "REBOOT nodes with nothing pending too", ("false", "true"), default="false"),
        _question("upgrade_outage", "Nodes that may reboot though a service STOPS with them"),
    ],
    "validate": [*WORKFLOW_SURVEY, _question("validate_nodes", "Only these nodes, such as gpu03,gpu[10-12]")],
}


@dataclass(frozen=True)
class Template:
    name: str
    playbook: str
    job_type: str = "run"
    survey: Sequence[Record] = ()

    def fields(self) -> Record:
        """One that checks cannot be made to change anything, so more users may be let use it."""
        works_on_hosts = self.name != "validate"
        return {
            "playbook": self.playbook,
            "job_type": self.job_type,
            "diff_mode": True,
            "survey_enabled": bool(self.survey),
            "allow_simultaneous": False,
            "ask_job_type_on_launch": works_on_hosts and self.job_type == "run",
            "ask_limit_on_launch": works_on_hosts,
            "ask_tags_on_launch": self.playbook == "site.yml",
        }


def templates(checkout: Path) -> Iterator[Template]:
    yield Template("check", "site.yml", "check")
    yield Template("converge", "site.yml")
    for file in sorted(checkout.glob("playbooks/*.yml")):
        job_type = "check" if file.stem == "drift" else "run"
        yield Template(file.stem, f"playbooks/{file.name}", job_type, _SURVEYS.get(file.stem, ()))
