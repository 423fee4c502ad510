import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sites import SMALL, cli_json, edited, write_site

from rackwright.base.errors import UsageError
from rackwright.base.processes import Process
from rackwright.state import hostkeys, lease_renewer, lock, pki, secrets
from rackwright.state.store import StateError, open_store
from rackwright.state.vault import Vault


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "state"))


@pytest.fixture
def run():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    yield Process.of(child.pid)
    child.kill()
    child.wait()


def test_updates_do_not_race(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: store.update("n", lambda old: (old or b"") + b"x"), range(64)))
    assert store.read("n") == b"x" * 64


def test_the_lock_refuses_a_second_run_until_the_first_is_killed(store, run):
    lock.take(store, run)
    with pytest.raises(lock.LockedError, match=f"process {run.pid}"):
        lock.take(store, Process.of(os.getpid()))
    run.signal(signal.SIGKILL)
    assert run.wait(5)
    lock.take(store, Process.of(os.getpid()))
    assert lock.holder(store).process.pid == os.getpid()


def test_a_lease_from_another_machine_holds_until_it_runs_out(store, run, monkeypatch):
    lock.take(store, replace(run, id_space="elsewhere"))
    with pytest.raises(lock.LockedError):
        lock.take(store, run)
    later = time.time() + lock.LEASE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    lock.take(store, run)
    assert lock.holder(store).process == run


def test_a_reused_process_id_is_not_the_holder(store, run):
    lock.take(store, replace(run, start_time=run.start_time - 1))
    assert lock.holder(store) is None


def test_the_renewer_renews_the_lease_and_then_frees_it(store, run, monkeypatch):
    monkeypatch.setattr(lease_renewer, "RENEW_SECONDS", 0.01)
    lock.take(store, run)
    first = lock.holder(store).expires
    with ThreadPoolExecutor() as pool:
        keeping = pool.submit(lease_renewer.keep, store, run)
        while lock.holder(store).expires == first and not keeping.done():
            time.sleep(0.01)
        run.signal(signal.SIGKILL)
    assert json.loads(store.read(lock.KEY))["lease"] is None


def test_the_renewer_stops_a_run_that_lost_the_lock(store, run, monkeypatch):
    monkeypatch.setattr(lease_renewer, "RENEW_SECONDS", 0.01)
    lock.take(store, Process.of(os.getpid()))
    lease_renewer.keep(store, run)
    assert run.wait(5)
    assert lock.holder(store).process.pid == os.getpid()


def test_a_damaged_lock_says_what_to_do(store):
    store.update(lock.KEY, lambda _: b"{")
    with pytest.raises(StateError, match="delete it"):
        lock.holder(store)


def test_a_changed_host_key_is_taken_only_by_name(tmp_path):
    url = str(tmp_path)
    assert hostkeys.record(url, {"10.0.0.1": "ssh-ed25519 A"}) == {"10.0.0.1": "new"}
    assert hostkeys.record(url, {"10.0.0.1": "ssh-ed25519 B"}) == {"10.0.0.1": "differs"}
    assert hostkeys.known_hosts_file(url).read_text() == "10.0.0.1 ssh-ed25519 A\n"
    assert hostkeys.record(url, {"10.0.0.1": "ssh-ed25519 B"}, ["10.0.0.1"]) == {"10.0.0.1": "replaced"}
    assert hostkeys.known_hosts_file(url).read_text() == "10.0.0.1 ssh-ed25519 B\n"


class TestSecrets:
    @pytest.fixture(autouse=True)
    def _site(self, tmp_path, capsys):
        self.text = edited("/nonexistent/state", str(tmp_path / "state"), text=SMALL)
        self.folder = write_site(tmp_path / "site", self.text)
        self.file, self.password = self.folder / "secrets.yml", tmp_path / "password"
        self.password.write_text("open")
        self.vault = Vault(str(self.password))
        self.init = lambda: cli_json(capsys, "secrets", "init", self.folder, "--vault-password-file", self.password)
        assert "ca_key" in self.init()[1]["made"]
        self.made = self.vault.read(self.file)

    def test_they_are_vaulted_and_made_once(self):
        stored = self.file.read_text()
        assert stored.startswith("$ANSIBLE_VAULT")
        assert self.init()[1]["made"] == []
        assert self.file.read_text() == stored
        assert len(set(self.made.values())) == len(self.made) == 6

    def test_a_new_team_adds_only_its_own(self):
        write_site(self.folder, edited("teams:\n", "teams:\n  green: {gid: 3003}\n", text=self.text))
        assert self.init()[1]["made"] == ["s3_team_green"]
        assert self.made.items() <= self.vault.read(self.file).items()

    def test_one_that_a_converge_has_used_is_never_made_again(self, store):
        secrets.mark_in_use(store, self.made)
        self.file.unlink()
        status, answer = self.init()
        assert status == 2
        assert "never made again" in answer["error"]
        assert not self.file.exists()

    def test_half_a_ca_is_not_replaced(self):
        self.vault.write(self.file, {name: value for name, value in self.made.items() if name != "ca_key"})
        assert self.init()[0] == 2

    def test_a_wrong_password_loses_nothing(self):
        self.password.write_text("wrong")
        assert self.init()[0] == 2
        assert self.vault.read(self.file) == self.made

    def test_the_environment_comes_first_and_a_missing_one_is_an_error(self, monkeypatch):
        monkeypatch.setenv("RACKWRIGHT_SECRET_MINIO_ROOT", "outside")
        assert secrets.find(["minio_root"], self.file, self.vault.read) == {"minio_root": "outside"}
        with pytest.raises(UsageError, match="RACKWRIGHT_SECRET_S3_TEAM_A_B"):
            secrets.find(["s3_team_a-b"], self.file, self.vault.read)


def _public(private):
    return subprocess.run(["openssl", "pkey", "-pubout"], input=private, capture_output=True, text=True).stdout


def test_certificates_verify_and_are_renewed_for_cause(tmp_path):
    (ca, ca_key), (other, other_key) = pki.new_ca("a"), pki.new_ca("b")
    public, names = _public(other_key), ["s.test", "s3.test"]
    certificate = pki.issue(ca, ca_key, public, names)
    (tmp_path / "ca").write_text(ca)
    verify = ["openssl", "verify", "-x509_strict", "-verify_hostname", "s3.test", "-CAfile", tmp_path / "ca"]
    assert subprocess.run(verify, input=certificate, text=True).returncode == 0
    assert pki.renewal_reason(certificate, ca, public, names) is None
    assert "no usable" in pki.renewal_reason("junk", ca, public, names)
    assert "another CA" in pki.renewal_reason(certificate, other, public, names)
    assert "another key" in pki.renewal_reason(certificate, ca, _public(ca_key), names)
    assert "other names" in pki.renewal_reason(certificate, ca, public, names[:1])
    assert "expires" in pki.renewal_reason(pki.issue(ca, ca_key, public, names, days=89), ca, public, names)
    with pytest.raises(ValueError, match="ca_key is not"):
        pki.issue(ca, other_key, public, names)
