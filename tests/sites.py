"""Sites and commands for the tests."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from rackwright.cli.main import main
from rackwright.plan import make_plan
from rackwright.site import InvalidSiteError, load_site

ROOT = Path(__file__).resolve().parents[1]
CAPTURES = ROOT.parent / "shared/captures"

SMALL = """\
format: 1
name: small
domain: small.test
state_url: /nonexistent/state
networks:
  management: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, vlan: 10, speed_gbits_s: 10}
  bmc: {cidr: 10.0.1.0/24}
  pods: {cidr: 10.64.0.0/16}
racks: [m1, "r[1-2]"]
profiles:
  box: {interfaces: {management: eno1}, data_disks: [/dev/sdb, /dev/sdc]}
groups:
  mgmt:
    role: management
    nodes: mgmt[1-3]
    profile: box
    offset: 10
    capacity: 5
    racks: m1
  gpu:
    role: gpu
    nodes: gpu[01-04]
    profile: dgx-h100
    offset: 101
    capacity: 8
    racks: r[1-2]
    per_rack: 4
    data_disks: /dev/sdb
storage:
  shared: {mount: /shared}
  s3:
    nodes: mgmt[1-3]
    buckets:
      data: {team: red, readers: blue}
teams:
  red: {gid: 3001}
  blue: {gid: 3002}
users:
  red-dev: {uid: 2001, teams: red}
"""
SHEET = """\
name,mac,bmc_address,rack,serial
gpu01,0c:42:a1:00:00:01,10.0.1.201,r1,SN001
gpu02,0c:42:a1:00:00:02,10.0.1.202,r2,SN002
"""


def write_site(folder, text=SMALL, sheet=None):
    folder.mkdir(exist_ok=True)
    for name, content in (("cluster.yml", text), ("nodes.csv", sheet)):
        if content is not None:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def edited(*pairs, text=SMALL):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def plan_of(folder, text=SMALL, sheet=None):
    return make_plan(load_site(write_site(folder, text, sheet)))


def problems_of(folder, text=SMALL, sheet=None):
    with pytest.raises(InvalidSiteError) as caught:
        load_site(write_site(folder, text, sheet))
    return caught.value.problems


def cli_json(capsys, *arguments):
    capsys.readouterr()
    status = main([*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def lab_copy(folder, change, site="lab"):
    """A lab's site, by its name or its folder, with ``change`` applied to its data."""
    shutil.copytree(ROOT / "inventory" / site, folder)
    data = yaml.safe_load((folder / "cluster.yml").read_text())
    change(data)
    (folder / "cluster.yml").write_text(yaml.safe_dump(data, sort_keys=False))
    return folder


def with_spare(folder):
    """The lab's site, with its spare in service."""
    return lab_copy(folder, lambda site: site["groups"]["spare"].pop("state"))


def put(site, files):
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(text.encode())
    return site
