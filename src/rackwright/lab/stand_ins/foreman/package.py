"""A stand-in for foreman-installer. It reads the settings, checks what the real one checks of the host, and stops."""

from rackwright.lab.stand_ins.package import Package

_PROGRAM = """\
#!/usr/bin/python3
import pathlib, socket, ssl, subprocess, yaml
assert subprocess.getoutput("locale charmap") == "UTF-8", "The system encoding is not set to UTF-8."
assert "en_US.utf8" in subprocess.getoutput("locale -a").split(), "the database's locale does not exist"
settings = yaml.safe_load(pathlib.Path("/etc/foreman-installer/custom-hiera.yaml").read_text())
assert "." in socket.getfqdn() and not socket.gethostbyname(socket.getfqdn()).startswith("127."), "no proper FQDN"
socket.if_nametoindex(settings["foreman_proxy::dhcp_interface"])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(settings["foreman::server_ssl_cert"], settings["foreman::server_ssl_key"])
tls.load_verify_locations(settings["foreman::server_ssl_chain"])
pathlib.Path("/etc/foreman").mkdir(exist_ok=True)
with open("/etc/foreman/settings.yaml", "a") as runs:
    print("# The stand-in for foreman-installer ran.", file=runs)
"""
INSTALLER = Package("foreman-installer", "3.15.0", ("python3-yaml",), {"usr/sbin/foreman-installer": _PROGRAM})
