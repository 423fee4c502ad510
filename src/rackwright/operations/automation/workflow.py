"""Launches a site's workflow, and follows it to its end."""

import time
from collections.abc import Callable

from rackwright.adapters.awx import ACTIVE, Api, AwxError, Record
from rackwright.operations.automation.objects import STEPS


def run(awx: Api, workflow: int, commit: str, answers: dict[str, str], say: Callable[[str], None]) -> Record:
    """It has passed only if each step has, and each job ran the commit."""
    launched = awx.call("POST", f"workflow_job_templates/{workflow}/launch", {"extra_vars": answers})["id"]
    page, steps = f"{awx.url}/#/jobs/workflow/{launched}/output", dict.fromkeys(STEPS, "not run")
    say(f"Launched {page}")
    awx.bear_outages()
    status = "new"
    while status in ACTIVE:
        time.sleep(Api.POLL_S)
        status = awx.get(f"workflow_jobs/{launched}")["status"]  # Asked first, so that no step's end is missed.
        for node in awx.each(f"workflow_jobs/{launched}/workflow_nodes"):
            step, job = node["identifier"], node["summary_fields"].get("job")
            if not job or steps.get(step) == job["status"]:
                continue
            steps[step] = job["status"]
            if job["type"] == "job" and job["status"] not in ACTIVE:
                say(awx.output(f"jobs/{job['id']}"))
                ended = awx.get(f"jobs/{job['id']}")
                if ended["job_explanation"]:
                    say(ended["job_explanation"])
                if job["status"] == "successful" and ended["scm_revision"] != commit:
                    if status in ACTIVE:
                        awx.call("POST", f"workflow_jobs/{launched}/cancel")
                    raise AwxError(f"{step} ran {ended['scm_revision']}, and not {commit}. See {page}")
            waits = job["type"] == "workflow_approval" and job["status"] == "pending"
            say(f"{step}: " + (f"waits for you at {awx.url}/#/workflow_approvals" if waits else job["status"]))
    ok = status == "successful" and all(steps[step] == "successful" for step in STEPS)
    return {"ok": ok, "status": status, "url": page, "steps": steps}
