"""What Pulumi deploys."""

import json
import shutil

import pytest
import yaml
from lab_tools import LAB, kubectl, leaked, run
from sites import ROOT

from rackwright.lab import home

QUOTA = "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota"


def pulumi(*arguments, **options):
    return run("pulumi", *arguments, "--non-interactive", cwd=ROOT / "pulumi", **options)


def test_nothing_differs():
    pulumi("preview", "--refresh", "--expect-no-changes")


@pytest.mark.full
def test_a_quota_that_is_edited_is_shown_and_put_back():
    def quota():
        found = json.loads(kubectl("get", "clusterqueue", "team-vision", "-ojson").stdout)
        return found["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]

    edit = json.dumps([{"op": "replace", "path": QUOTA, "value": "15"}])
    kubectl("patch", "clusterqueue", "team-vision", "--type=json", "--patch", edit)
    found = pulumi("preview", "--refresh", "--expect-no-changes", "--diff", check=False)
    pulumi("up", "--refresh", "--yes", "--skip-preview")
    assert found.returncode
    assert '"15" => "8"' in found.stdout
    assert quota() == {"name": "nvidia.com/gpu", "nominalQuota": "8"}


def test_no_secret_is_in_the_state_in_clear():
    stored = [path for path in (home.HOME / "state/.pulumi").rglob("*") if path.is_file()]
    assert "PGPASSWORD" in pulumi("stack", "export", "--show-secrets").stdout
    assert leaked("".join(path.read_text(errors="replace") for path in stored), encoded=True) == []


@pytest.mark.full
def test_destroy_deletes_nothing():
    refused = run("rackwright", "pulumi", LAB, "destroy", "--yes", "--non-interactive", check=False)
    assert refused.returncode
    assert "because it is protected" in refused.stdout
    pulumi("preview", "--refresh", "--expect-no-changes")


@pytest.mark.full
@pytest.mark.parametrize("name", ["deep-thought", "h100-pod"])
def test_the_api_server_takes_what_is_rendered_for_the_example_sites(tmp_path, name):
    """The Service network is the lab's, since DNS has a fixed address in it."""
    site = shutil.copytree(ROOT / "inventory" / name, tmp_path / name)
    text = (site / "cluster.yml").read_text().replace(f"~/.local/state/rackwright/{name}", str(tmp_path / "state"))
    (site / "cluster.yml").write_text(text.replace("10.96.0.0/16", "10.79.0.0/16"))
    run("rackwright", "secrets", "init", site)
    # With no network: the cluster need not exist yet.
    offline = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
    run(*offline, "rackwright", "manifests", site, tmp_path / "rendered")
    objects = [yaml.safe_load(path.read_text()) for path in (tmp_path / "rendered").rglob("*.yaml")]
    teams = [
        o["metadata"]["name"]
        for o in objects
        if o["kind"] == "Namespace" and "rackwright/team" in o["metadata"]["labels"]
    ]
    assert sum(name.startswith("team-") for name in teams) == 2
    try:
        for team in teams:  # A dry run makes no namespace for what goes into it.
            kubectl("create", "namespace", team)
        options = ("--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--recursive")
        accepted = kubectl("apply", *options, "--filename", tmp_path / "rendered").stdout
    finally:
        kubectl("delete", "namespace", "--ignore-not-found", *teams)
    assert accepted.count("(server dry run)") == len(objects)
