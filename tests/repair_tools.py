"""Turns the repair service on in a lab, and watches it as an operator does."""

import json
import shlex
import time
from contextlib import contextmanager

from lab_tools import LAB, MANAGEMENT, WORKERS, converge, lab, on, run, until
from monitoring_tools import alerts, wait_for_fresh_alerts
from sites import lab_copy, put

from rackwright.adapters.repair import connect
from rackwright.adapters.scheduler import scheduler_of
from rackwright.lab import home

TAGS = "--tags=postgresql,monitoring,repair"
_TOLD = "/var/tmp/told.jsonl"
_RECEIVER = f"""
from http.server import *
class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        with open("{_TOLD}", "ab") as file:
            file.write(self.rfile.read(int(self.headers["Content-Length"])).strip() + b"\\n")
        self.send_response(200)
        self.end_headers()
HTTPServer(("127.0.0.1", 9999), Receiver).serve_forever()
"""


def sql(statement):
    url = '"$(cat /etc/rackwright/repair/secrets/database_url)&target_session_attrs=read-write"'
    return on(MANAGEMENT[-1], f"psql -AtX -v ON_ERROR_STOP=1 {url} -c {shlex.quote(statement)}")


def _have_all_returned():
    scheduler = scheduler_of(home.plan(), connect(home.plan()))
    out = [name for name, node in scheduler.view()["nodes"].items() if node["cordon"] == "fault"]
    scheduler.mark_validated(out)
    return not out


class Site:
    def __init__(self, folder):
        self.folder = folder

    def command(self, *words, check=True):
        """SITE stands for the site's folder."""
        return run("rackwright", *(self.folder if word == "SITE" else word for word in words), check=check).stdout

    def status(self):
        return json.loads(self.command("status", "SITE", "--json", check=False))

    def states(self):
        return {name: entry["state"] for name, entry in self.status()["out"].items()}

    def outages(self, node):
        return json.loads(self.command("history", "SITE", node, "--json"))["outages"]

    def await_state(self, node, state, seconds=900):
        """Return the node's latest outage."""

        def has_come():
            latest = self.outages(node)[-1:]
            assert not latest or latest[0]["state"] in (state, "quarantined", "draining", "repairing", "validating"), (
                latest[0]["steps"]
            )
            return latest and latest[0]["state"] == state

        until(has_come, seconds, 5)
        return self.outages(node)[-1]

    def has_looked_since(self, moment):
        answer = on(MANAGEMENT[-1], "echo {} | rackwright-repair status", check=False)
        return answer.startswith("{") and (json.loads(answer)["round"] or {"time": 0})["time"] > moment

    def play(self, name, **variables):
        return converge("-e", json.dumps(variables), site=self.folder, playbook=f"playbooks/{name}.yml")

    def begin_anew(self, untested=()):
        """Return every node, and forget its past. Otherwise one that failed in an earlier test would stay out."""
        for server in MANAGEMENT:
            on(server, "systemctl stop rackwright-repair")
        wait_for_fresh_alerts()
        until(lambda: not any("cordon" in alert["labels"] for alert in alerts()), 400, 3)
        until(_have_all_returned, 180, 3)
        sql("TRUNCATE nodes, events, runs, holds")
        rows = (f"""('{name}', '{{"tested": {time.time()}}}')""" for name in WORKERS if name not in untested)
        sql(f"INSERT INTO nodes VALUES {', '.join(rows)}")
        for server in MANAGEMENT:
            on(server, f": >{_TOLD}; systemctl start rackwright-repair")
        began = time.time()
        until(lambda: self.has_looked_since(began), 180, 2)


def told():
    """What Alertmanager has sent to the site's receiver, as (alert, node)."""
    messages = [json.loads(line) for server in MANAGEMENT for line in on(server, f"cat {_TOLD}").splitlines()]
    labels = [alert["labels"] for message in messages for alert in message["alerts"] if alert["status"] == "firing"]
    return {(each["alertname"], each["instance"]) for each in labels}


def boot_id(node):
    return on(node, "cat /proc/sys/kernel/random/boot_id")


@contextmanager
def repairing(folder):
    """A copy of the lab's site that has asked for the service, as the manual says."""
    lab_copy(folder, lambda site: site["layers"].update(repair="managed"), LAB)
    receiver = {"prometheus_receiver": {"webhook_configs": [{"url": "http://127.0.0.1:9999/"}]}}
    put(folder, {"group_vars/layer_monitoring.yml": json.dumps(receiver)})
    for server in MANAGEMENT:
        start = f"systemd-run --collect --unit=receiver python3 -c {shlex.quote(_RECEIVER)}"
        on(server, f"systemctl is-active receiver || {start}")
    run("rackwright", "secrets", "init", folder)
    converge(TAGS, site=folder)
    yield Site(folder)
    lab("mend")
    converge(TAGS)
    for server in MANAGEMENT:
        on(server, "systemctl stop receiver", check=False)
        assert on(server, "systemctl is-active rackwright-repair", check=False) != "active"
