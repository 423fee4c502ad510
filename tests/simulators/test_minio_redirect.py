"""The minio role's firewall rules, in a real kernel, between two new network namespaces. It needs root."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import loopback_s3

UID, SERVER = 987, "192.0.2.1"
# In place of MinIO and its proxy, two listeners that say who they are. The first listens as an older MinIO did.
LISTEN = """
import select, socket
names = {socket.create_server(("::", 9000), family=socket.AF_INET6, dualstack_ipv6=True): b"minio"}
names[socket.create_server(("", 9002))] = b"proxy"
print(flush=True)
while True:
    for listener in select.select(names, [], [])[0]:
        listener.accept()[0].send(names[listener])
"""
ASK = """
import os, socket, sys, encodings.idna
os.setuid(int(sys.argv[1]))
try:
    print(socket.create_connection((sys.argv[2], sys.argv[3]), 20).recv(9).decode())
except ConnectionRefusedError:
    print("refused")
"""
SERVICE = """
table ip service {
  chain in { type nat hook prerouting priority -100; tcp dport 80 dnat to 192.0.2.1:9000; }
  chain out { type nat hook output priority -100; tcp dport 80 dnat to 127.0.0.1:9000; }
}
"""


@pytest.fixture(scope="module")
def inside():
    """Run a command on the server or on the client."""
    root = loopback_s3.debian_root()
    (root / "etc/passwd").write_text(f"minio:x:{UID}:{UID}::/:/bin/false\n")
    (root / "etc/protocols").write_text("tcp 6 TCP\n")
    rules = loopback_s3.render("redirect.nft.j2", minio_port=9000, minio_proxy_port=9002)
    (root / "tmp/rules.nft").write_text(rules + SERVICE)
    with ExitStack() as stack:
        pids = {}
        for name in ("server", "client"):
            process = subprocess.Popen(["unshare", "--net", sys.executable, "-c", LISTEN], stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout.readline()
            pids[name] = process.pid

        def run(name, *command):
            return subprocess.check_output(["nsenter", f"--net=/proc/{pids[name]}/ns/net", *command], text=True)

        run("server", *f"ip link add eth0 type veth peer name eth0 netns {pids['client']}".split())
        for name, address in (("server", SERVER), ("client", "192.0.2.2")):
            run(name, "sh", "-ec", f"ip address add {address}/24 dev eth0; ip link set eth0 up; ip link set lo up")
        assert run("client", sys.executable, "-c", ASK, "0", SERVER, "9000") == "minio\n"
        run("server", "unshare", f"--root={root}", "/usr/sbin/nft", "--file", "/tmp/rules.nft")
        yield run


@pytest.mark.parametrize(
    ("host", "uid", "address", "port", "answer"),
    [
        ("client", 0, SERVER, 9000, "proxy"),
        ("client", UID, SERVER, 9000, "proxy"),
        ("client", 0, SERVER, 80, "refused"),
        ("server", 0, SERVER, 9000, "proxy"),
        ("server", 1000, "127.0.0.1", 9000, "proxy"),
        ("server", 1000, "127.0.0.2", 9000, "proxy"),
        ("server", 1000, "::ffff:127.0.0.1", 9000, "proxy"),
        ("server", 1000, "::1", 9000, "refused"),
        ("server", 1000, SERVER, 80, "refused"),
        ("server", UID, SERVER, 9000, "proxy"),
        ("server", UID, "127.0.0.1", 9000, "minio"),
    ],
)
def test_only_its_own_account_reaches_minio(inside, host, uid, address, port, answer):
    assert inside(host, sys.executable, "-c", ASK, str(uid), address, str(port)).strip() == answer
