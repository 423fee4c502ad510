"""Backups, restores and the support bundle. The tests run in order, and the last wipes the management nodes."""

import base64
import hashlib
import json
import os
import re
import tarfile
import uuid
from dataclasses import dataclass

import pytest
from lab_tools import LAB, converge, kubectl, lab, leaked, on, primary, run, secrets, until, validate
from sites import ROOT
from user_tools import LET_IN, Person, ask

from rackwright.lab import home
from rackwright.state import backups, pki
from rackwright.state.store import StateError, open_store

pytestmark = pytest.mark.full
PLANES = ("mgmt01", "mgmt02", "mgmt03")
MLFLOW = "/api/2.0/mlflow"
WIPE = """
kubeadm reset --force --skip-phases=remove-etcd-member
rm -rf /var/lib/etcd /etc/kubernetes /etc/rackwright/kubernetes/joined.json
systemctl stop patroni rackwright-etcd
rm -rf /var/lib/rackwright-etcd /etc/postgresql/* /var/lib/postgresql/*
pg_createcluster $(ls /usr/lib/postgresql) main
"""


@dataclass
class Work:
    """An object with a secret, an MLflow run, and a build with its lineage."""

    person: Person
    name: str = ""
    run_id: str = ""

    def rwmeta(self, *arguments):
        env = os.environ | {"RWMETA_HOME": str(self.person.folder / "home")}
        return run(ROOT / "scripts/rwmeta", *arguments, env=env, cwd=self.person.folder)

    def make(self):
        self.name = f"w{uuid.uuid4().hex[:8]}"
        kubectl("create", "secret", "generic", self.name, f"--from-literal=key={self.name}-plain")
        made = self.person.ask("mlflow", f"{MLFLOW}/experiments/create", method="POST", json={"name": self.name})
        started = self.person.ask("mlflow", f"{MLFLOW}/runs/create", method="POST", json=made.json())
        self.run_id = started.json()["run"]["info"]["run_id"]
        task = {"name": "t", "code": [], "command": ["sh", "-c", f"echo {self.name} >out/file"]}
        task["outputs"] = [{"name": self.name, "mount_path": "out"}]
        (self.person.folder / "w.yml").write_text(json.dumps({"name": self.name, "tasks": [task]}))
        self.rwmeta("login", self.person.file)
        self.rwmeta("workflows", "run", "w.yml")
        return self

    def found(self):
        secret = kubectl("get", "secret", self.name, "-ogo-template={{.data.key | base64decode}}", check=False)
        run = self.person.ask("mlflow", f"{MLFLOW}/runs/get?run_id={self.run_id}")
        lineage = self.person.ask("metadata", f"/v1/volumes/vision/{self.name}/versions/1/lineage/upstream")
        there = {"kubernetes": secret.stdout == f"{self.name}-plain", "mlflow": run.ok}
        there["metadata"] = lineage.ok and len(lineage.json()["builds"]) == 1
        return {part for part, is_there in there.items() if is_there}


ALL = {"kubernetes", "mlflow", "metadata"}


def back_up(*options, **more):
    return converge(*options, playbook="playbooks/backup.yml", **more)


def name_of(done):
    (name,) = set(re.findall(r"\d{4}-\d\d-\d\d-\d{6}Z", done.output))
    return name


def restore(name, *options, **more):
    return converge(f"-erestore_backup={name}", *options, playbook="playbooks/restore.yml", **more)


def state():
    return open_store(home.site().cluster.state_url)


@pytest.fixture(scope="module")
def before(vision):
    return Work(vision).make()


@pytest.fixture(scope="module")
def backup(before):
    """It also holds the namespace of somebody who is in no team any more, and a revoked account."""
    kubectl("create", "namespace", "user-2009-vision")
    kubectl("create", "serviceaccount", "person-00000000-0", "-nuser-2001-vision")
    try:
        return name_of(back_up())
    finally:
        kubectl("delete", "namespace/user-2009-vision", "serviceaccount/person-00000000-0", "-nuser-2001-vision")


def test_a_support_bundle_holds_no_secret_and_names_a_dead_node(tmp_path, mended):
    on("mgmt02", f"systemd-run --wait --unit=rackwright-planted echo it said {secrets()['minio_root']}")
    lab("power", "gpu04", "off")
    done = converge(f"-esupport_to={tmp_path}/case.tar.gz", playbook="playbooks/support.yml")
    with tarfile.open(tmp_path / "case.tar.gz") as archive:
        texts = {m.name.partition("/")[2]: archive.extractfile(m).read().decode() for m in archive if m.isfile()}
    assert (texts["no-answer.txt"], done.says("No answer from gpu04")) == ("gpu04\n", True)
    assert "it said (removed)" in texts["nodes/mgmt02/log-rackwright.txt"]
    assert all(
        words in texts[f"nodes/{name}.txt"] for name, words in (("gpu01/gpus", "<uuid>"), ("mgmt01/kubernetes", "etcd"))
    )
    assert leaked("".join(texts.values()) + done.output, encoded=True) == []
    again = converge("-lgpu01", f"-esupport_to={tmp_path}/case.tar.gz", playbook="playbooks/support.yml", check=False)
    assert again.says("case.tar.gz: File exists")


def test_a_backup_is_encrypted_and_one_without_the_primary_says_so(backup):
    for part in (part for part in backups.listed(state()) if part.backup == backup):
        assert state().read(part.key).startswith(b"age-encryption.org/v1\n-> ssh-ed25519 ")
    done = back_up(f"--limit=!{primary()}", check=False)
    assert (done.status != 0, done.says("No backup of mlflow: this run does not reach")) == (True, True), done.output
    newest = backups.listed(state())[-1].backup
    assert [part.name for part in backups.listed(state()) if part.backup == newest] == ["kubernetes"]


def test_the_timer_makes_a_daily_backup_which_only_the_sites_key_restores(vision):
    folder, before = "/shared/rackwright-backups", Work(vision).make()
    on(primary(), f"rm -f {folder}/*.mlflow.*; systemctl start rackwright-backup")
    name = on("gpu01", f"ls {folder} | tail -1").partition(".")[0]
    later = Work(vision).make()
    other_key = os.environ | {"RACKWRIGHT_SECRET_BACKUP_KEY": pki.new_ssh_key()}
    command = ("ansible-playbook", "-i", LAB, "playbooks/restore.yml", f"-erestore_backup={name}")
    assert "backup_key does not open this backup" in run(*command, env=other_key, check=False).stdout
    assert later.found() == ALL
    restore(name, "-erestore_parts=mlflow,metadata")
    assert (before.found(), later.found()) == (ALL, {"kubernetes"})


def test_a_backup_that_an_earlier_release_stored_in_clear_is_restored(backup, vision):
    before, name = Work(vision).make(), "2020-01-01-000000Z"
    dump = base64.b64decode(on(primary(), "cd /; runuser -u postgres -- pg_dump --format=custom mlflow | base64"))
    entry = {"backup": name, "name": "mlflow", "size_bytes": len(dump), "sha256": hashlib.sha256(dump).hexdigest()}
    entry |= {"kubernetes_version": "1.34.3", "before_restore": False}
    state().update(f"backups/{name}.mlflow", lambda _: dump)
    state().update(
        backups.INDEX, lambda index: json.dumps({"format": 1, "parts": [entry, *json.loads(index)["parts"]]}).encode()
    )
    later = Work(vision).make()
    restore(name, "-erestore_parts=mlflow", "-erestore_backup_first=false")
    assert (before.found(), later.found()) == (ALL, ALL - {"mlflow"})
    run("rackwright", "backups", LAB, "--remove", name)


def test_a_revoked_token_stays_so_and_the_files_of_a_backup_are_not_collected(vision):
    def admin(*arguments):
        return kubectl("-nmetadata", "exec", "deployment/metadata", "--", *arguments).stdout.strip()

    work, holder = Work(vision), ("--team=vision", f"--name=t{uuid.uuid4().hex[:8]}")
    token, volume = admin("rwmeta", "admin", "add-token", *holder), f"--name=v{uuid.uuid4().hex[:8]}"
    work.rwmeta("login", vision.file)
    (vision.folder / "data").mkdir()

    def store(text):
        (vision.folder / "data/file").write_text(text)
        work.rwmeta("volumes", "create", volume, "--path=data")

    store(first := uuid.uuid4().hex)
    name = name_of(back_up())
    assert ask("metadata", "/v1/me", token).status_code == 200
    admin("rwmeta", "admin", "revoke-token", *holder)
    store("second")
    work.rwmeta("volumes", "set", volume, "--keep=1")
    at_once = "from datetime import timedelta; from rwmeta.service import backend as b, collect as c"
    collected = admin("python", "-c", f"{at_once}; print(c.collect(b.configured_backend(), timedelta()).versions)")
    assert int(collected) >= 1
    restore(name, "-erestore_parts=metadata")
    assert ask("metadata", "/v1/me", token).status_code == 401
    work.rwmeta("volumes", "get", volume, "--version=1", "--to=first")
    assert (vision.folder / "first/file").read_text() == first


def test_large_files_go_through_a_state_in_s3(tmp_path, s3_state_url):
    store = open_store(s3_state_url)
    (tmp_path / "part").write_bytes(os.urandom(20 * 2**20))
    first, second = (backups.add(store, home.plan(), name, "mlflow", tmp_path / "part", 1) for name in "ab")
    backups.fetch(store, second, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == (tmp_path / "part").read_bytes()
    with pytest.raises(StateError):
        backups.fetch(store, first, tmp_path / "back")


def test_a_check_a_limit_and_a_damaged_backup_change_nothing(backup, vision):
    later, listed = Work(vision).make(), backups.listed(state())
    assert back_up("--check").changed == {primary(): 1}
    assert restore(backup, "--check", "--diff").says("+as the backup has it")
    assert restore(backup, "-lmgmt01", check=False).says("needs mgmt02, mgmt03, which this run leaves out")
    file = state().folder / f"backups/{backup}.metadata.age"
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    try:
        assert restore(backup, check=False).says("is damaged")
    finally:
        file.write_bytes(whole)
    assert (later.found(), backups.listed(state())) == (ALL, listed)


def test_one_database_is_restored_alone_and_that_can_be_undone(backup, before, vision):
    later = Work(vision).make()
    done = restore(backup, "-erestore_parts=mlflow")
    assert (list(done.changed), before.found(), later.found()) == ([primary()], ALL, ALL - {"mlflow"})
    newest = backups.listed(state())[-1]
    assert (newest.name, newest.before_restore) == ("mlflow", True)
    restore(newest.backup, "-erestore_parts=mlflow")
    assert later.found() == ALL


def test_a_restore_that_was_cut_off_blocks_other_runs_and_is_finished_by_the_next(backup, before, vision, mended):
    later, listed = Work(vision).make(), backups.listed(state())
    stopped = "/etc/rackwright/kubernetes/stopped"
    on("mgmt01", f"mkdir {stopped}; mv /etc/kubernetes/manifests/kube-apiserver.yaml {stopped}")
    assert converge("-lmgmt01", "-tca", check=False).says("A restore was cut off")
    restore(backup)
    lab("mend")
    assert (before.found(), later.found(), backups.listed(state())) == (ALL, set(), listed)


def test_all_comes_back_after_the_management_nodes_state_is_wiped(backup, before, vision, tmp_path):
    cluster = ("get", "namespace", "kube-system", "-ojsonpath={.metadata.uid}")
    identity = kubectl(*cluster).stdout
    for node in PLANES:
        on(node, WIPE)
    for options, cause in (([], "primary, and there is none"), (["-erestore_parts=kubernetes"], "in no cluster")):
        refused = restore(backup, *options, check=False)
        assert refused.says(f"{cause}. Run site.yml --limit role_management first"), refused.output[-4000:]
    converge("--limit=role_management")
    assert kubectl(*cluster).stdout != identity
    assert on("mgmt01", r"cd /; runuser -u postgres -- psql -At mlflow -c '\dt'").startswith("Did not find any")

    assert leaked(restore(backup, "--diff").output) == []
    converge()
    run("rackwright", "pulumi", LAB, "up", "--refresh", "--yes", "--skip-preview", "--non-interactive")
    lab("mend")
    until(lambda: before.found() == ALL, 180, 3)
    assert (kubectl(*cluster).stdout, vision.statuses()) == (identity, LET_IN)
    before.rwmeta("volumes", "get", "--name", before.name, "--to", "back")
    assert (vision.folder / "back/file").read_text() == f"{before.name}\n"
    names = kubectl("get", "namespaces,serviceaccounts", "-A", "-oname").stdout
    assert [name for name in ("user-2009-vision", "person-00000000-0") if name in names] == []
    assert validate(tmp_path)[::2] == (0, set())
