"""A stand-in for the part of AWX 24.6.1's API that Rackwright uses. It runs no playbook.

Where AWX ignores an unknown field, this refuses it. test_awx.py holds its fields and routes to AWX's source.
"""

import json
import re
from itertools import count

from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, NotFound, Unauthorized

TOKEN = "a-token"
# Each kind with its serializer, and the fields that may be written.
KINDS = {
    "organizations": ("Organization", "name"),
    "credential_types": ("CredentialType", "name kind inputs injectors"),
    "credentials": ("Credential", "name organization credential_type inputs"),
    "execution_environments": ("ExecutionEnvironment", "name organization image"),
    "projects": (
        "Project",
        "name organization credential scm_type scm_url scm_branch scm_clean allow_override scm_update_on_launch "
        "default_environment",
    ),
    "inventories": ("Inventory", "name organization"),
    "inventory_sources": (
        "InventorySource",
        "name inventory source source_project source_path source_vars scm_branch execution_environment overwrite "
        "overwrite_vars update_on_launch update_cache_timeout",
    ),
    "job_templates": (
        "JobTemplate",
        "name project inventory execution_environment playbook job_type diff_mode survey_enabled allow_simultaneous "
        "extra_vars ask_job_type_on_launch ask_limit_on_launch ask_tags_on_launch",
    ),
    "schedules": ("Schedule", "name unified_job_template rrule"),
    "workflow_job_templates": ("WorkflowJobTemplate", "name organization survey_enabled allow_simultaneous"),
    "workflow_job_template_nodes": ("WorkflowJobTemplateNode", "identifier workflow_job_template unified_job_template"),
    "workflow_jobs": ("WorkflowJob", ""),
    "jobs": ("Job", ""),
}
ROUTES = {
    "project": ["update"],
    "job_template": ["survey_spec", "credentials"],
    "workflow_job_template": ["survey_spec", "launch"],
    "workflow_job_template_node": ["create_approval_template", "success_nodes"],
    "workflow_job": ["workflow_nodes", "cancel"],
    "job": ["stdout"],
}
PAGE = 2  # AWX too may give fewer than were asked for.


class Awx:
    """``fetch(commit)`` gives the playbooks of a pushed commit, or None. ``ends`` is how each step will end."""

    def __init__(self, fetch):
        self.fetch, self.ids, self.objects = fetch, count(1), {kind: {} for kind in KINDS}
        self.writes, self.ends, self.outages, self.ran = [], {}, 0, None
        self.add("organizations", name="Default")
        for namespace in ("ssh", "scm", "vault"):
            self.add("credential_types", name=namespace, namespace=namespace, managed=True)

    def add(self, collection, **fields):
        blank = {"survey": {}, "credentials": [], "success_nodes": [], "unified_job_template": None, "inputs": {}}
        made = blank | fields | {"id": next(self.ids)}
        return self.objects[collection].setdefault(made["id"], made)

    def named(self, kind, name):
        return next(entry for entry in self.objects[kind].values() if entry["name"] == name)

    @Request.application
    def __call__(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Unauthorized
        if "/workflow_jobs/" in request.path and self.objects["workflow_jobs"] and self.outages:
            self.outages -= 1
            return Response(status=503)
        if not (path := re.fullmatch(r"/api/v2/(\w+)/(?:(\d+)/(?:(\w+)/)?)?", request.path)):
            raise NotFound
        kind, number, action = path.groups()
        body = request.get_json(silent=True)
        self.writes += [(request.method, request.path)] * (request.method != "GET")
        entry = number and self.objects[kind][int(number)]
        if action:
            assert action in ROUTES[kind[:-1]]
            answer = getattr(self, f"_{action}")(entry, body)
        elif request.method == "GET":
            answer = self._seen(kind, entry) if entry else list(self.objects[kind].values())
        else:
            answer = self._save(kind, entry, body)
        if isinstance(answer, list):
            answer = self._page(answer, request.args.to_dict())
        return Response(answer if isinstance(answer, str) else json.dumps(answer or {}))

    def _page(self, entries, query):
        end, _ = int(query.pop("page")) * PAGE, query.pop("page_size")
        for key, value in query.items():
            allowed = value.split(",") if key.endswith("__in") else [value.title() if key == "managed" else value]
            entries = [entry for entry in entries if str(entry.get(key.removesuffix("__in"))) in allowed]
        return {"results": entries[end - PAGE : end], "next": "more" if len(entries) > end else None}

    def _save(self, kind, entry, body):
        if unknown := set(body) - set(KINDS[kind][1].split()):
            raise BadRequest(f"unknown: {unknown}")
        if "playbook" in body:
            project = self.objects["projects"][body.get("project") or entry["project"]]
            if body["playbook"] not in project.get("playbooks", ()):
                raise BadRequest("Playbook not found for project.")
        entry = entry or self.add(kind)
        entry |= body
        if kind == "projects" and {"scm_url", "scm_branch", "scm_type"} & set(body):
            self._update(entry, None)
        return entry

    def _seen(self, kind, entry):
        """What runs gets one step further each time that it is asked about."""
        before = dict(entry)
        if kind == "projects" and entry["status"] == "running":
            playbooks = self.fetch(entry["scm_branch"])
            fetched = {"status": "successful", "playbooks": playbooks, "scm_revision": entry["scm_branch"]}
            entry |= fetched if playbooks else {"status": "failed"}
        if kind == "workflow_jobs" and entry["status"] == "running":
            self._advance(entry)
        return before

    def _advance(self, workflow):
        node = workflow["at"]
        template = self.objects["job_templates"].get(node["unified_job_template"])
        if not (job := workflow["jobs"].get(node["identifier"])):
            kind = {"type": "job", "status": "running"} if template else {"type": "workflow_approval"}
            revision = template and (self.ran or self.objects["projects"][template["project"]]["scm_revision"])
            fields = {"status": "pending", "scm_revision": revision, "job_explanation": ""} | kind
            workflow["jobs"][node["identifier"]] = self.add("jobs", name=template and template["name"], **fields)
            return
        job["status"] = self.ends.get(node["identifier"], "successful")
        if job["status"] == "successful" and node["success_nodes"]:
            workflow["at"] = self.objects["workflow_job_template_nodes"][node["success_nodes"][0]]
        else:
            workflow["status"] = job["status"]

    def _update(self, project, _):
        project |= {"status": "running", "scm_revision": project.get("scm_revision", "")}

    def _survey_spec(self, template, body):
        template["survey"] = body or template["survey"]
        return None if body else template["survey"]

    def _credentials(self, template, body):
        held = [self.objects["credentials"][number] for number in template["credentials"]]
        if not body:
            return held
        if self.objects["credentials"][body["id"]]["credential_type"] in [entry["credential_type"] for entry in held]:
            raise BadRequest("Cannot assign multiple credentials of one type.")
        return template["credentials"].append(body["id"])

    def _create_approval_template(self, node, body):
        node["unified_job_template"] = next(self.ids)

    def _success_nodes(self, node, body):
        node["success_nodes"].append(body["id"])

    def _launch(self, template, body):
        nodes = list(self.objects["workflow_job_template_nodes"].values())
        (first,) = [node for node in nodes if not any(node["id"] in other["success_nodes"] for other in nodes)]
        if set(body["extra_vars"]) - {question["variable"] for question in template["survey"]["spec"]}:
            raise BadRequest("Variables are not allowed on launch.")
        if any(q["required"] and q["variable"] not in body["extra_vars"] for q in template["survey"]["spec"]):
            raise BadRequest("A value is missing, even where there is a default.")
        return self.add("workflow_jobs", name=template["name"], status="running", at=first, jobs={}, **body)

    def _workflow_nodes(self, workflow, _):
        jobs = workflow["jobs"]
        names = [node["identifier"] for node in self.objects["workflow_job_template_nodes"].values()]
        return [{"identifier": name, "summary_fields": {"job": jobs[name]} if name in jobs else {}} for name in names]

    def _cancel(self, workflow, _):
        workflow["status"] = "canceled"

    def _stdout(self, job, _):
        return f"the output of {job['name']}"
