"""Setting the next boot on BMCs that differ as their vendors' do."""

import pytest
from flask import Flask, request

from rackwright.adapters.bmc.base import BmcError, Login
from rackwright.adapters.bmc.redfish import Redfish, fingerprint
from rackwright.lab import https
from rackwright.state import pki

SYSTEM, SETTINGS = "/redfish/v1/Systems/1", "/redfish/v1/Systems/1/Settings"
UNSET, PXE = {"Target": "None", "Enabled": "Disabled"}, {"Target": "Pxe", "Enabled": "Once"}
UEFI = {"Mode": "UEFI"}


def boot(override):
    return {f"BootSourceOverride{key}": value for key, value in override.items()}


@pytest.fixture
def set_pxe(tmp_path):
    def run(system, settings=None, etag=None, if_match=None, keeps=True):
        """Return what was accepted, by its path. ``if_match`` is the only header that the BMC takes."""
        app, accepted = Flask(__name__), {}
        documents = {"/redfish/v1/Systems": {"Members": [{"@odata.id": SYSTEM}]}, SYSTEM: {"Boot": boot(system)}}
        if settings is not None:
            documents[SYSTEM]["@Redfish.Settings"] = {"SettingsObject": {"@odata.id": SETTINGS}}
            documents[SETTINGS] = {"Boot": boot(settings)}

        @app.before_request
        def answer():
            if request.method == "GET":
                return documents[request.path], {"ETag": etag} if etag else {}
            if request.headers.get("If-Match") != if_match:
                return "", 412
            accepted[request.path] = request.json["Boot"]
            documents[request.path]["Boot"] |= request.json["Boot"] if keeps else {}
            return "", 204

        (tmp_path / "pem").write_text("".join(pki.new_ca("a BMC")))
        running = https.serve(app, "127.0.0.1", 0, tmp_path / "pem")
        login = Login("127.0.0.1", "redfish", "admin", "x", running.port)
        try:
            Redfish(login, fingerprint(login)).set_next_boot("pxe")
        finally:
            running.shutdown()
        return accepted

    return run


@pytest.mark.parametrize(
    ("system", "settings", "expected"),
    [
        pytest.param(UNSET | {"Mode": None}, UNSET | {"Mode": None}, {SETTINGS: PXE | UEFI}, id="DGX H100"),
        pytest.param(UNSET, UNSET, {SETTINGS: PXE}, id="GB200"),
        pytest.param(UNSET | UEFI, {"Mode": None}, {SYSTEM: PXE}, id="Dell"),
        pytest.param(UNSET | UEFI, {}, {SYSTEM: PXE}, id="Lenovo"),
        pytest.param(UNSET | {"Mode": "Legacy"}, None, {SYSTEM: PXE | UEFI}, id="legacy mode"),
    ],
)
def test_each_property_goes_to_the_resource_that_takes_it(set_pxe, system, settings, expected):
    assert set_pxe(system, settings) == {path: boot(override) for path, override in expected.items()}


@pytest.mark.parametrize("if_match", ['W/"9B"', '"9B"', None])
def test_a_weak_etag_is_sent_in_the_form_that_the_bmc_takes(set_pxe, if_match):
    assert set_pxe(UNSET, etag='W/"9B"', if_match=if_match) == {SYSTEM: boot(PXE)}


def test_a_bmc_that_takes_no_form_of_its_etag(set_pxe):
    with pytest.raises(BmcError, match="HTTP 412"):
        set_pxe(UNSET, etag='"9B"', if_match='"other"')


@pytest.mark.parametrize(
    ("system", "lost"),
    [(UNSET, "Target Pxe"), (UNSET | {"Target": "Pxe"}, "Enabled Once"), (PXE | {"Mode": "Legacy"}, "Mode UEFI")],
)
def test_a_setting_that_is_accepted_and_dropped_is_an_error(set_pxe, system, lost):
    with pytest.raises(BmcError, match=f"accepted BootSourceOverride{lost}, but did not set it"):
        set_pxe(system, keeps=False)
