"""The Redfish client, against the lab's emulator on loopback."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier
from unittest.mock import Mock

import pytest
from werkzeug.test import Client

from rackwright.adapters.bmc.access import Access, CertificateError
from rackwright.adapters.bmc.base import BmcError, Login, LoginError, UnreachableError
from rackwright.lab import https
from rackwright.lab.stand_ins.bmc import server
from rackwright.lab.stand_ins.bmc.board import Board
from rackwright.state import pki
from rackwright.state.store import FolderStore

SITES, DELIVERED = "the-sites-password", "delivered"


class Bench(Board):
    def __init__(self, folder):
        self.name, self.folder, self.on, self.boots = "node", folder, False, []

    file = property(lambda self: self.folder / "board.json")

    def built_state(self):
        return {"password": SITES}

    def is_on(self):
        return self.on

    def switch_off(self):
        self.on = False

    def switch_on(self):
        self.on = True
        self.boots.append(self.state()["boot"])


@pytest.fixture
def board(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def access(tmp_path, board):
    (tmp_path / "pem").write_text("".join(pki.new_ca("a BMC")))
    running = https.serve(server.application(tmp_path, lambda _: board), "127.0.0.1", 0, tmp_path / "pem")
    yield Access("node", Login("127.0.0.1", "redfish", "admin", SITES, running.port), FolderStore(tmp_path / "state"))
    running.shutdown()


@pytest.mark.parametrize("expired", [True, False])
def test_the_delivered_password_is_replaced_once_and_not_by_a_check(access, board, expired):
    board.change(password=DELIVERED, expired=expired)
    assert replace(access, read_only=True).secure(DELIVERED)
    assert (board.state()["password"], access.is_known()) == (DELIVERED, False)
    assert [access.secure(DELIVERED), access.secure(DELIVERED)] == [True, False]
    assert board.state()["password"] == SITES


@pytest.mark.parametrize(("delivered", "says"), [("", "has no delivered password"), ("wrong", "both the site's and")])
def test_a_wrong_password_says_where_the_right_one_goes(access, board, delivered, says):
    board.change(password="neither")
    with pytest.raises(LoginError, match=f"127.0.0.1 refuses the password of admin.*{says}.*password_node"):
        access.secure(delivered)


def test_a_refused_password_is_not_repeated(access):
    with pytest.raises(BmcError, match=r"HTTP 400$"):
        access.connect().set_password("short")


def test_power_and_boot_device(access, board):
    bmc = access.connect()
    bmc.set_power("on")
    bmc.set_next_boot("pxe")
    bmc.set_power("cycle")
    assert (bmc.is_on(), board.boots) == (True, ["None", "Pxe"])
    bmc.set_power("off")
    assert not bmc.is_on()


def test_an_empty_inventory_is_an_error(access, board):
    assert {"id": "BIOS", "name": "BIOS", "version": "1.5.3"} in access.connect().firmware()
    board.change(firmware={})
    with pytest.raises(BmcError, match="gives no Members"):
        access.connect().firmware()


def test_a_new_certificate_gets_no_password_until_it_is_accepted(access):
    access.store.update("bmc/node.json", lambda _: b'{"format": 1, "fingerprint": "ab"}')
    with pytest.raises(CertificateError, match="bmc_accept_certificate=node"):
        access.connect()
    replace(access, accept_certificate=True).connect()
    assert not access.connect().is_on()


def test_a_bmc_that_does_not_answer(access):
    with pytest.raises(UnreachableError, match="does not answer HTTPS"):
        replace(access, login=replace(access.login, port=1)).secure(DELIVERED)


def test_the_emulators_first_requests_may_come_at_once(tmp_path, board, monkeypatch):
    from_the_bmc = {"auth": ("admin", SITES), "environ_base": {"werkzeug.socket": Mock(getsockname=lambda: [""])}}
    for start in range(30):
        monkeypatch.setattr(server.app, "_cache", {}, raising=False)  # It forgets its database, as a new process would.
        client, together = Client(server.application(tmp_path / str(start), lambda _: board)), Barrier(7)

        def ask(_, client=client, together=together):
            together.wait()
            return client.get("/redfish/v1/Systems/node", **from_the_bmc).status_code

        with ThreadPoolExecutor(7) as pool:
            assert set(pool.map(ask, range(7))) == {200}
