"""The site's certificate authority and SSH keys. The CA's key stays on the controller."""

import hmac
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from ipaddress import ip_address

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CA_DAYS = 20 * 365
SERVER_DAYS = 397
RENEW_DAYS = 90


def _from_now(days: float) -> x509.CertificateBuilder:
    now = datetime.now(timezone.utc)
    return x509.CertificateBuilder(
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),  # A new node's clock may be behind.
        not_valid_after=now + timedelta(days=days),
    )


def _builder(
    common_name: str,
    key: ec.EllipticCurvePublicKey,
    dated: x509.CertificateBuilder,
    ca: bool,
    group: str | None = None,
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=ca,
        crl_sign=ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        dated.subject_name(_name(common_name, group))
        .public_key(key)
        .add_extension(x509.BasicConstraints(ca=ca, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _name(common_name: str, group: str | None = None) -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: group, NameOID.COMMON_NAME: common_name[:64]}
    return x509.Name([x509.NameAttribute(kind, value) for kind, value in parts.items() if value])


def _pem(key: ec.EllipticCurvePrivateKey) -> str:
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(*encoding).decode()


def new_key() -> str:
    return _pem(ec.generate_private_key(ec.SECP256R1()))


def new_ca(site: str) -> tuple[str, str]:
    """A certificate and its key, in PEM."""
    key, name = ec.generate_private_key(ec.SECP256R1()), f"Rackwright CA for {site}"
    builder = _builder(name, key.public_key(), _from_now(CA_DAYS), ca=True).issuer_name(_name(name))
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode(), _pem(key)


def certificate_of(pem: str) -> str:
    """The first certificate of a text that may hold a key too."""
    return x509.load_pem_x509_certificate(pem.encode()).public_bytes(serialization.Encoding.PEM).decode()


def certificates(pem: str) -> list[str]:
    return [
        found.public_bytes(serialization.Encoding.PEM).decode()
        for found in x509.load_pem_x509_certificates(pem.encode())
    ]


def unfit_to_serve(pem: str, names: Sequence[str]) -> str | None:
    """Why a text of a certificate, its chain and its key cannot serve these names, or None if it can."""
    try:
        own, *_ = x509.load_pem_x509_certificates(pem.encode())
        key = serialization.load_pem_private_key(pem.encode(), password=None)
        listed = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, TypeError, x509.ExtensionNotFound):
        return "it needs a server's certificate, its chain and its key without a password, all in PEM"
    covered = {name.lower() for name in listed.get_values_for_type(x509.DNSName)}
    if lacking := [name for name in names if not {name, f"*.{name.partition('.')[2]}"} & covered]:
        return f"its first certificate is not for {', '.join(lacking)}"
    if own.public_key() != key.public_key():
        return "its key is not that of its first certificate"
    return "it has expired" if own.not_valid_after_utc < datetime.now(timezone.utc) else None


def public_key(key: str) -> str:
    public = serialization.load_pem_private_key(key.encode(), password=None).public_key()
    return public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def new_ssh_key() -> str:
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    return ed25519.Ed25519PrivateKey.generate().private_bytes(*encoding).decode()


def ssh_public_key(key: str) -> str:
    public = serialization.load_ssh_private_key(key.encode(), password=None).public_key()
    return public.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def _sign(builder: x509.CertificateBuilder, ca: str, ca_key: str) -> str:
    issuer = x509.load_pem_x509_certificate(ca.encode())
    signer = serialization.load_pem_private_key(ca_key.encode(), password=None)
    if (
        not isinstance(signer, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey)
        or signer.public_key() != issuer.public_key()
    ):
        raise ValueError("ca_key is not the RSA or elliptic-curve key of ca_certificate")
    identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    builder = builder.issuer_name(issuer.subject).add_extension(identifier, critical=False)
    repeatable = True if isinstance(signer, ec.EllipticCurvePrivateKey) else None  # RSA's signatures always are.
    signed = builder.sign(signer, hashes.SHA256(), ecdsa_deterministic=repeatable)
    return signed.public_bytes(serialization.Encoding.PEM).decode()


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _server(
    key: ec.EllipticCurvePublicKey, names: Sequence[str], dated: x509.CertificateBuilder, client: bool = False
) -> x509.CertificateBuilder:
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, *([ExtendedKeyUsageOID.CLIENT_AUTH] if client else [])]
    return (
        _builder(names[0], key, dated, ca=False)
        .add_extension(x509.SubjectAlternativeName(map(_alternative_name, names)), critical=False)
        .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
    )


def issue(
    ca: str,
    ca_key: str,
    public_key: str,
    names: Sequence[str],
    days: int = SERVER_DAYS,
    client: bool = False,
) -> str:
    """A server certificate, followed by the CA's own. With ``client``, the server can also log in with it."""
    subject = serialization.load_pem_public_key(public_key.encode())
    if not isinstance(subject, ec.EllipticCurvePublicKey):
        raise ValueError("the server's key is not an elliptic-curve key")
    return _sign(_server(subject, names, _from_now(days), client), ca, ca_key) + ca


def derive_server(ca: str, ca_key: str, secret: str, names: Sequence[str]) -> tuple[str, str]:
    """Return a server certificate and its key, which are the same at every call and last as long as the CA."""
    seed = hmac.digest(ca_key.encode(), f"{secret} {' '.join(names)}".encode(), "sha512")
    key = ec.derive_private_key(int.from_bytes(seed[:31], "big") + 1, ec.SECP256R1())
    issuer = x509.load_pem_x509_certificate(ca.encode())
    dated = x509.CertificateBuilder(
        serial_number=int.from_bytes(seed[48:], "big") + 1,
        not_valid_before=issuer.not_valid_before_utc,
        not_valid_after=issuer.not_valid_after_utc,
    )
    return _sign(_server(key.public_key(), names, dated), ca, ca_key) + ca, _pem(key)


def new_client(ca: str, user: str, group: str, days: float) -> tuple[str, str]:
    """A client's certificate and key, from a CA's certificate and key in one text."""
    key = ec.generate_private_key(ec.SECP256R1())
    builder = _builder(user, key.public_key(), _from_now(days), ca=False, group=group)
    builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
    return _sign(builder, ca, ca), _pem(key)


def renewal_reason(certificate: str, ca: str, public_key: str, names: Sequence[str]) -> str | None:
    """Why a server needs a new certificate, or None if this one is good."""
    try:
        current = x509.load_pem_x509_certificate(certificate.encode())
        listed = current.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound):
        return "there is no usable certificate"
    try:
        current.verify_directly_issued_by(x509.load_pem_x509_certificate(ca.encode()))
    except (ValueError, TypeError, InvalidSignature):
        return "another CA issued it"
    if not public_key or current.public_key() != serialization.load_pem_public_key(public_key.encode()):
        return "it is for another key"
    if set(listed) != set(map(_alternative_name, names)):
        return "it is for other names"
    if current.not_valid_after_utc - datetime.now(timezone.utc) < timedelta(days=RENEW_DAYS):
        return f"it expires within {RENEW_DAYS} days"
    return None
