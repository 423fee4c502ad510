"""A site that brings its own: a real OpenLDAP, a certificate, and a stand-in for an OIDC provider, all on the spare."""

import base64
import json
import time

import pytest
import requests
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from lab_tools import LAB, converge, lab, on, run, until, validate
from sites import lab_copy
from user_tools import LET_IN, REFUSED, Person, apply, ask, send

from rackwright.lab import home
from rackwright.state import pki

pytestmark = pytest.mark.full
BASE, PASSWORD, ISSUER = "dc=lab,dc=test", "a directory's password", "https://spare01.lab.test:8443"
TAGS = "base,people,minio,storage,kubernetes,door"
NODES = [host.name for host in home.plan().in_service()]
SLAPD = f"""\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile /srv/server.pem
TLSCertificateKeyFile /srv/server.pem
database mdb
directory /srv
suffix {BASE}
rootdn cn=admin,{BASE}
rootpw "{PASSWORD}"
require authc
"""
PROVIDER = """\
import http.server, ssl
server = http.server.ThreadingHTTPServer(("", 8443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/srv/server.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
SIGNER = ec.generate_private_key(ec.SECP256R1())


def entries():
    yield f"dn: {BASE}\nobjectClass: domain\ndc: lab\n"
    for name, uid in (("ldap-dev", 5001), ("ldap-lead", 5002), ("ldap-odd", 3001)):
        ids = f"uidNumber: {uid}\ngidNumber: {uid}\nhomeDirectory: /shared/homes/{name}\nloginShell: /bin/bash\n"
        yield f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\nuid: {name}\ncn: {name}\n{ids}"
    for name, gid, members in (("vision", 3001, "dev lead odd"), ("speech", 3002, "lead")):
        listed = "".join(f"memberUid: ldap-{member}\n" for member in members.split())
        yield f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}\n{listed}"


def encoded(value):
    value = value.to_bytes(32) if isinstance(value, int) else value
    return (
        base64.urlsafe_b64encode(value if isinstance(value, bytes) else json.dumps(value).encode()).decode().rstrip("=")
    )


def id_token(name, audience="rackwright"):
    claims = {"iss": ISSUER, "aud": audience, "sub": "1", "preferred_username": name, "exp": int(time.time()) + 3600}
    signed = f"{encoded({'alg': 'ES256'})}.{encoded(claims)}"
    numbers = utils.decode_dss_signature(SIGNER.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
    return f"{signed}.{encoded(b''.join(number.to_bytes(32) for number in numbers))}"


def start_servers(server_pem):
    point = SIGNER.public_key().public_numbers()
    keys = {"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "x": encoded(point.x), "y": encoded(point.y)}]}
    found = {"issuer": ISSUER, "jwks_uri": f"{ISSUER}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
    files = {"server.pem": server_pem, "slapd.conf": SLAPD, "entries": "\n".join(entries()), "password": PASSWORD}
    files |= {
        "provider.py": PROVIDER,
        "www/keys": json.dumps(keys),
        "www/.well-known/openid-configuration": json.dumps(found),
    }
    lab("power", "spare01", "blank")
    for name, text in files.items():
        send(text.encode(), f"mkdir -p /srv/www/.well-known; cat >/srv/{name}")
    on(
        "spare01",
        f"""cd /srv; echo 'deb [trusted=yes] {home.plan().cluster.mirror.apt[0].url} ./' >/etc/apt/sources.list
        apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends slapd ldap-utils
        systemctl stop slapd; slapadd -f slapd.conf -l entries
        systemd-run --unit=ldap slapd -d0 -f /srv/slapd.conf -h 'ldaps:/// ldap://127.0.0.1'
        systemd-run --working-directory=/srv/www python3 /srv/provider.py""",
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    ca, ca_key = pki.new_ca("a company")

    def certified(*names):
        key = pki.new_key()
        return pki.issue(ca, ca_key, pki.public_key(key), names) + key

    def change(site):
        directory = {"servers": "ldaps://spare01.lab.test", "base_dn": BASE, "bind_dn": f"cn=admin,{BASE}"}
        oidc = {"issuer": ISSUER, "client_id": "rackwright", "ca_file": "company.crt"}
        site["access"] = {"directory": directory | {"ca_file": "company.crt"}, "oidc": oidc, "own_certificate": True}
        for user in site["users"].values():
            del user["teams"]

    start_servers(certified("spare01.lab.test"))
    site = lab_copy(tmp_path_factory.mktemp("own") / "site", change)
    (site / "company.crt").write_text(ca)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RACKWRIGHT_SECRET_DIRECTORY_PASSWORD", PASSWORD)
        patch.setenv("RACKWRIGHT_SECRET_DOOR_CERTIFICATE", certified("*.lab.test"))
        try:
            assert apply(site, TAGS).says("ldap-odd of the directory is left out: the id 3001 is that of vision")
            yield site
        finally:
            for node in NODES:
                on(node, "systemctl disable --now sssd; rm -f /etc/sssd/sssd.conf /var/lib/sss/*/*", check=False)
            lab("power", "spare01", "off")
            apply(LAB, TAGS)


@pytest.fixture(scope="module")
def users(site, tmp_path_factory):
    """Each with the token that kubelogin would have fetched."""
    found = {name: Person(name, tmp_path_factory.mktemp(name), site) for name in ("ldap-dev", "ldap-lead")}
    for name, person in found.items():
        config = person.given["kubeconfig"]
        assert all(f"--oidc-issuer-url={ISSUER}" in entry["user"]["exec"]["args"] for entry in config["users"])
        users = [{"name": entry["name"], "user": {"token": id_token(name)}} for entry in config["users"]]
        person.kubeconfig.write_text(json.dumps(config | {"users": users}))
    return found


def test_the_directorys_people_have_the_same_ids_on_every_node_and_no_shell(site):
    listed = run("rackwright", "people", "list", site).stdout
    assert listed.split() == ["ldap-dev", "5001", "vision", "ldap-lead", "5002", "speech,", "vision"]
    for node in NODES:
        assert sorted(on(node, "id -G ldap-lead").split()) == ["3001", "3002", "5002"]
        assert on(node, "stat -c %U:%u:%a /shared/homes/ldap-dev") == "ldap-dev:5001:700"
        assert on(node, "getent passwd ldap-dev").endswith(":/nonexistent:/usr/sbin/nologin")
    assert converge("--tags=people,door", site=site).changed == {}


def test_they_get_in_through_the_provider_and_the_sites_own_certificate(site, users, tmp_path):
    person = users["ldap-dev"]
    until(lambda: person.statuses() == LET_IN, 150, every=5)
    assert "oidc:ldap-dev" in person.kubectl("auth", "whoami").stdout
    assert "Forbidden" in person.kubectl("-nuser-5002-vision", "get", "pods", check=False).stdout
    assert person.kubectl(f"--token={id_token('ldap-dev', 'another')}", "get", "pods", check=False).returncode
    with pytest.raises(requests.exceptions.SSLError):
        ask("mlflow", "/")  # It trusts only the site's CA.
    assert validate(tmp_path, "-k", "front_door or accounts", site=site)[::2] == (0, set())


def test_a_run_stops_while_the_directory_is_down(site):
    on("spare01", "systemctl kill --signal=STOP ldap")
    try:
        refused = converge("--tags=people", "--limit=mgmt01", site=site, check=False)
    finally:
        on("spare01", "systemctl kill --signal=CONT ldap")
    assert refused.says("SSSD does not reach the directory")


def test_leaving_the_group_ends_every_credential(site, users):
    change = f"dn: cn=vision,{BASE}\nchangetype: modify\ndelete: memberUid\nmemberUid: ldap-dev\n"
    send(change.encode(), f"ldapmodify -x -H ldap://127.0.0.1 -D cn=admin,{BASE} -y /srv/password")
    apply(site, "people,minio,door")
    # The provider still vouches for the name, which has no right left.
    until(lambda: users["ldap-dev"].statuses() == REFUSED | {"kubernetes": 403}, 60)
    assert users["ldap-lead"].statuses() == LET_IN
    assert on("gpu01", "stat -c %u /shared/homes/ldap-dev") == "5001"
