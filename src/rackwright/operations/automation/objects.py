"""Makes AWX's objects for a site what they must be. It deletes nothing, and never sends or replaces a secret."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from rackwright.adapters.awx import ACTIVE, Api, AwxError, Record
from rackwright.base.waiting import polls
from rackwright.operations.automation.templates import STATE_TYPE, SYNC_VARIABLES, WORKFLOW_SURVEY, templates
from rackwright.plan import make_plan
from rackwright.site import Site
from rackwright.site.automation import Automation
from rackwright.site.load import DESCRIPTION
from rackwright.state import backups
from rackwright.state.store import state_folder

STEPS = ("check", "approve", "converge", "validate")
_PROJECT = Path("/runner/project")
"""Where a job has the checkout."""
_APPROVAL_S, _FETCH_S = 4 * 3600, 900
_BUILT_IN = {"ssh": "ssh", "vault": "vault", "git": "scm"}
# In check mode an object that would be made has no id, and nothing can be asked about it.
Id = int | None


class Objects:
    def __init__(self, awx: Api, site: Site, settings: Automation, checkout: Path, check: bool) -> None:
        self._awx, self._site, self._settings, self._checkout, self._check = awx, site, settings, checkout, check
        self.changes: list[str] = []
        self.empty_credentials: list[str] = []
        if not (organization := awx.first("organizations", name=settings.organization)):
            raise AwxError(f"{awx.url} shows this token no organization {settings.organization!r}")
        self._ours = {"organization": organization["id"]}

    def _name(self, word: str = "") -> str:
        return f"{self._site.cluster.name} {word}".strip()

    def _write(self, change: str, method: str, path: str, body: Record) -> Id:
        self.changes.append(change)
        return None if self._check else self._awx.call(method, path, body).get("id")

    def _find(self, kind: str, key: Record) -> Record | None:
        return None if None in key.values() else self._awx.first(kind, **key)

    def _ensure(self, kind: str, key: Record, /, **fields: Any) -> Id:
        """Fields that are not named here are the operator's."""
        what = f"{kind} {key.get('name') or key['identifier']!r}"
        if not (found := self._find(kind, key)):
            return self._write(f"add {what}", "POST", kind, key | fields)
        if differing := {name: value for name, value in fields.items() if found[name] != value}:
            self._write(f"set {', '.join(differing)} of {what}", "PATCH", f"{kind}/{found['id']}", differing)
        return int(found["id"])

    def _survey(self, kind: str, owner: Id, word: str, questions: Sequence[Record]) -> None:
        path, wanted = f"{kind}/{owner}/survey_spec", {"name": "", "description": "", "spec": list(questions)}
        if owner and questions and self._awx.get(path) != wanted:
            self._write(f"set the survey of {self._name(word)!r}", "POST", path, wanted)

    def _credentials(self) -> dict[str, tuple[Id, Id]]:
        """Each with its type."""
        built_in = {kind["namespace"]: kind["id"] for kind in self._awx.each("credential_types", managed="true")}
        kinds = {word: built_in[namespace] for word, namespace in _BUILT_IN.items()}
        if not state_folder(self._site.cluster.state_url):
            kinds["state"] = self._ensure("credential_types", {"name": "Rackwright state"}, **STATE_TYPE)
        made = {}
        for word, kind in kinds.items():
            key = {"name": self._name(word), "credential_type": kind, **self._ours}
            made[word] = self._ensure("credentials", key), kind
            if word != "git" and not (self._find("credentials", key) or {}).get("inputs"):
                self.empty_credentials.append(self._name(word))
        return made

    def _refuse_while_running(self, project: Record) -> None:
        """A workflow must converge with the commit that it checked."""
        active = {"status__in": ",".join(ACTIVE)}
        workflows = self._awx.each("workflow_jobs", name=self._name("deploy"), **active)
        for job in (*workflows, *self._awx.each("jobs", project=project["id"], **active)):
            raise AwxError(f"{job['name']!r} (job {job['id']}) still runs {project['scm_branch']}. Wait, or cancel it.")

    def _synced(self, project: int) -> Record:
        for _ in polls(_FETCH_S, Api.POLL_S):
            if (found := self._awx.get(f"projects/{project}"))["status"] not in ACTIVE:
                return found
        raise AwxError(f"AWX has not fetched {found['scm_url']} after {_FETCH_S} s")

    def _project(self, commit: str, credential: Id, environment: Id) -> Id:
        """The inventory's sync cannot be given a commit at launch, so the project itself is held at one."""
        key = {"name": self._name(), **self._ours}
        before = self._find("projects", key)
        if before and before["scm_branch"] != commit and not self._check:
            self._refuse_while_running(before)
        source = {"scm_type": "git", "scm_url": self._settings.repository, "scm_branch": commit, "scm_clean": True}
        fixed = {"allow_override": False, "scm_update_on_launch": False, "default_environment": environment}
        project = self._ensure("projects", key, credential=credential, **source, **fixed)
        if not project or self._check:
            return project

        def has_it() -> bool:
            found = self._synced(project)
            return bool(found["status"] == "successful" and found["scm_revision"] == commit)

        if not has_it():
            self._write(f"fetch {commit}", "POST", f"projects/{project}/update", {})
            if not has_it():
                raise AwxError(
                    f"AWX cannot fetch {commit} from {self._settings.repository}. Push it, fill in the credential "
                    f"{self._name('git')!r} if the repository needs one, and run this again. "
                    f"The cause is at {self._awx.url}/#/projects/{project}/details"
                )
        return project

    def _inventory(self, project: Id, environment: Id) -> Id:
        inventory = self._ensure("inventories", {"name": self._name(), **self._ours})
        self._ensure(
            "inventory_sources",
            {"name": self._name(), "inventory": inventory},
            source="scm",
            source_project=project,
            source_path=str(self._site.folder.relative_to(self._checkout) / DESCRIPTION),
            source_vars=json.dumps(SYNC_VARIABLES),
            scm_branch="",
            execution_environment=environment,
            overwrite=True,
            overwrite_vars=True,
            update_on_launch=True,
            update_cache_timeout=0,
        )
        return inventory

    def _templates(self, credentials: dict[str, tuple[Id, Id]], **shared: Id) -> dict[str, Id]:
        made = {}
        # site.yml imports the site's hooks before it can read the inventory's variables.
        site = json.dumps({"rackwright_site": str(_PROJECT / self._site.folder.relative_to(self._checkout))})
        for template in templates(self._checkout):
            name = self._name(template.name)
            key = {"name": name, "project": shared["project"]}
            made[template.name] = owner = self._ensure(
                "job_templates", key, extra_vars=site, **shared, **template.fields()
            )
            self._survey("job_templates", owner, template.name, template.survey)
            path = f"job_templates/{owner}/credentials"
            held = {credential["credential_type"] for credential in self._awx.each(path)} if owner else set()
            for word, (credential, kind) in credentials.items():
                if owner and word != "git" and kind not in held:  # The operator may have put their own in its place.
                    self._write(f"give {name!r} the credential {self._name(word)!r}", "POST", path, {"id": credential})
        return made

    def _workflow(self, made: dict[str, Id]) -> Id:
        kind, nodes = "workflow_job_templates", "workflow_job_template_nodes"
        key = {"name": self._name("deploy"), **self._ours}
        workflow = self._ensure(kind, key, survey_enabled=True, allow_simultaneous=False)
        self._survey(kind, workflow, "deploy", WORKFLOW_SURVEY)
        ids = {}
        for step in STEPS:
            runs = {} if step == "approve" else {"unified_job_template": made[step]}
            ids[step] = self._ensure(nodes, {"identifier": step, "workflow_job_template": workflow}, **runs)
        found = {step: self._awx.get(f"{nodes}/{node}") for step, node in ids.items() if node}
        if "approve" in found and not found["approve"]["unified_job_template"]:
            body = {"name": f"Converge {self._name()} as the check shows", "timeout": _APPROVAL_S}
            self._write("add the approval", "POST", f"{nodes}/{ids['approve']}/create_approval_template", body)
        for step, then in pairwise(STEPS):
            if step in found and ids[then] not in found[step]["success_nodes"]:
                self._write(f"run {then} after {step}", "POST", f"{nodes}/{ids[step]}/success_nodes", {"id": ids[then]})
        return workflow

    def apply(self, commit: str) -> Id:
        """Return the workflow."""
        credentials = self._credentials()
        key = {"name": f"Rackwright for {self._name()}", **self._ours}
        environment = self._ensure("execution_environments", key, image=self._settings.image)
        project = self._project(commit, credentials["git"][0], environment)
        inventory = self._inventory(project, environment)
        made = self._templates(credentials, project=project, inventory=inventory, execution_environment=environment)
        nightly = {"drift": "00"} | ({"backup": "30"} if backups.holders(make_plan(self._site)) else {})
        for template, minute in nightly.items():
            rule = f"DTSTART:20250101T{self._settings.drift_hour:02}{minute}00Z RRULE:FREQ=DAILY;INTERVAL=1"
            key = {"name": f"nightly {template}", "unified_job_template": made[template]}
            self._ensure("schedules", key, rrule=rule)
        return self._workflow(made)
