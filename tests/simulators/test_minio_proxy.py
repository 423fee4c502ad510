"""The real MinIO behind the role's proxy, on loopback. It needs root, and no lab."""

import io
import os
import shutil
import ssl
import subprocess
import tarfile
import urllib.request
import uuid
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
import urllib3
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import minio
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError
from evidence import SITE
from lab_tools import until
from s3_tools import module_arguments
from sites import plan_of
from support import loopback_s3
from support.loopback_s3 import DIRECT, ROOT_KEY, ROOT_USER

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.collect import s3 as collect
from rackwright.node.probes import s3 as probe
from rackwright.operations.monitoring.scrapes import minio_token
from rackwright.plan.s3 import VALIDATION
from rackwright.toolchain.downloads import program

USER, KEY, WRONG = "team-vision", "the-right-key-" * 3, "a-mistyped-key-" * 3
TRAILER = {
    "X-Amz-Content-SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    "Content-Encoding": "aws-chunked",
    "X-Amz-Decoded-Content-Length": "1",
    "X-Amz-Trailer": "x-amz-checksum-crc32",
}
CHUNKS = b"1\r\nx\r\n0\r\nx-amz-checksum-crc32:jNwWgw==\r\n\r\n"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    buckets = [{"name": name, "versioning": False, "lock_mode": None} for name in ("own", "other", VALIDATION)]
    users = [{"name": USER, "writes": ["own"], "reads": [], "metrics": True}]
    users.append({"name": VALIDATION, "writes": [VALIDATION], "reads": []})
    with pytest.MonkeyPatch.context() as patch, loopback_s3.pool(tmp_path_factory.mktemp("s3")) as pool:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "*")
        arguments = module_arguments(pool, buckets=buckets, users=users, keys={USER: KEY, VALIDATION: KEY})
        minio.converge(arguments, Work(check_mode=False))
        yield pool


@pytest.fixture
def place():
    return {"Bucket": "own", "Key": str(uuid.uuid4())}


@pytest.fixture
def mc(pool, tmp_path):
    return minio.Client(module_arguments(pool), str(tmp_path))


def stored(pool, place):
    """Ask MinIO itself for the object's content."""
    root = pool.client(ROOT_USER, ROOT_KEY, f"{DIRECT}:{pool.ports[0]}")
    try:
        return root.get_object(**place)["Body"].read()
    except root.exceptions.NoSuchKey:
        return None


def send(pool, method, target, headers=None, body=None, **more):
    url = target if "://" in target else f"https://{pool.addresses[0]}{target}"
    with urllib3.PoolManager(ca_certs=pool.ca_file, retries=False) as http:
        return http.request(method, url, headers=headers, body=body, **more)


def signed(pool, method, target, headers, secret=KEY, service="s3", body=None):
    request = AWSRequest(method, f"https://{pool.addresses[0]}{target}", headers, body)
    SigV4Auth(Credentials(USER, secret), service, "us-east-1").add_auth(request)
    return dict(request.headers)


def path(place):
    return f"/{place['Bucket']}/{place['Key']}"


def presigned(pool, place, secret=KEY, version="s3v4", operation="put_object"):
    return pool.client(USER, secret, signature_version=version).generate_presigned_url(operation, place)


@pytest.mark.parametrize("user", [USER, ROOT_USER])
def test_boto3_cannot_upload_with_a_wrong_secret(pool, place, user):
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        pool.client(user, WRONG).put_object(**place, Body=b"x")
    assert stored(pool, place) is None


def test_nor_can_it_add_a_part_to_anothers_upload(pool, place):
    right = pool.client(USER, KEY)
    place["UploadId"] = right.create_multipart_upload(**place)["UploadId"]
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        pool.client(USER, WRONG).upload_part(**place, PartNumber=1, Body=b"x")
    assert "Parts" not in right.list_parts(**place)


@pytest.mark.parametrize("name", ["plain", "a b+c%20&=?#;~*'(", "ü/日本語", "select-type/X-Amz-Credential"])
@pytest.mark.parametrize("size", [0, 9 * 2**20], ids=["empty", "multipart"])
def test_boto3_works_with_its_defaults(pool, name, size):
    client, body, place = pool.client(USER, KEY), os.urandom(size), {"Bucket": "own", "Key": name}
    client.upload_fileobj(io.BytesIO(body), **place, ExtraArgs={"Metadata": {"note": "two  spaces"}})
    client.copy_object(Bucket="own", Key=f"{name}.copy", CopySource=place)
    copy = client.get_object(Bucket="own", Key=f"{name}.copy")
    assert (copy["Body"].read(), copy["Metadata"]) == (body, {"note": "two  spaces"})
    assert client.list_objects_v2(Bucket="own", Prefix=name)["KeyCount"] == 2


@pytest.mark.parametrize(("secret", "code"), [(KEY, "AccessDenied"), (WRONG, "SignatureDoesNotMatch")])
def test_anothers_bucket_is_closed_and_a_refusal_does_not_spoil_the_next_request(pool, secret, code):
    client = pool.client(USER, secret, retries={"total_max_attempts": 1})
    for _ in range(3):
        with pytest.raises(ClientError, match=code):
            client.put_object(Bucket="other", Key="a", Body=b"x")


@pytest.mark.parametrize("size", [1000, 17 * 2**20])
@pytest.mark.parametrize("tool", ["aws", "rclone", "mc"])
def test_a_command_works_with_the_right_secret_only(pool, place, tmp_path, tool, size):
    if tool == "aws" and not shutil.which("aws"):
        pytest.skip("the AWS command is not installed")
    (file := tmp_path / "upload" / place["Key"]).parent.mkdir()
    file.write_bytes(os.urandom(size))
    url, target = f"https://{pool.addresses[0]}", path(place)[1:]

    def upload(secret):
        command = {
            "aws": ["aws", "--endpoint-url", url, "s3", "cp", file, f"s3://{target}"],
            "rclone": [program("rclone"), "copy", "--s3-provider=Minio", "--s3-env-auth", file.parent, ":s3:own"],
            "mc": [program("mc"), "cp", file, f"s3/{target}"],
        }[tool]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
        env |= {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": secret, "RCLONE_S3_ENDPOINT": url}
        env |= {"MC_HOST_s3": f"https://{USER}:{secret}@{pool.addresses[0]}"}
        env["AWS_CA_BUNDLE" if tool == "aws" else "SSL_CERT_FILE"] = pool.ca_file
        return subprocess.run(command, env=env, capture_output=True, text=True)

    assert upload(WRONG).returncode
    assert stored(pool, place) is None
    assert not (done := upload(KEY)).returncode, done.stderr
    assert stored(pool, place) == file.read_bytes()


@pytest.mark.parametrize("version", ["s3", "s3v4"])
def test_presigned_urls_and_forms_need_the_right_secret(pool, place, version):
    for secret, put, post in ((WRONG, 403, 403), (KEY, 200, 204)):
        assert stored(pool, place) is None
        assert send(pool, "PUT", presigned(pool, place, secret, version), body=b"x").status == put
        form = pool.client(USER, secret, signature_version=version).generate_presigned_post(**place)
        assert send(pool, "POST", form["url"], fields={**form["fields"], "file": ("f", b"y")}).status == post
    assert send(pool, "GET", presigned(pool, place, WRONG, version, "get_object")).status == 403
    assert send(pool, "GET", presigned(pool, place, KEY, version, "get_object")).data == b"y"


@pytest.mark.parametrize("name", ["X-Amz-Credential", "X%2DAmz-Credential"])
def test_a_trailer_does_not_make_a_presigned_url_good(pool, place, name):
    url = presigned(pool, place, WRONG).replace("X-Amz-Credential", name)
    assert send(pool, "PUT", url, TRAILER, CHUNKS).status == 403
    assert stored(pool, place) is None


@pytest.mark.parametrize("headers", [TRAILER, {"X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD"}], ids=["trailer", "plain"])
def test_one_keys_signature_does_not_give_anothers_rights(pool, place, headers):
    place["Bucket"] = "other"
    target = f"{path(place)}?X-Amz-Credential=root%2F20260101%2Fus-east-1%2Fs3%2Faws4_request"
    assert send(pool, "PUT", target, signed(pool, "PUT", target, headers), CHUNKS).status == 403
    assert stored(pool, place) is None


@pytest.mark.parametrize("change", ["path", "query", "header", "date"])
def test_a_signature_is_good_for_its_own_request_only(pool, place, monkeypatch, change):
    with monkeypatch.context() as patch:
        if change == "date":
            patch.setattr("botocore.auth.get_current_datetime", lambda: datetime.now(timezone.utc) - timedelta(hours=1))
        headers = signed(pool, "PUT", path(place) + {"path": "2", "query": "?a=b"}.get(change, ""), TRAILER)
    extra = {"X-Amz-Meta-Added": "1"} if change == "header" else {}
    assert send(pool, "PUT", path(place), headers | extra, CHUNKS).status == 403
    assert stored(pool, place) is None
    assert send(pool, "PUT", path(place), signed(pool, "PUT", path(place), TRAILER), CHUNKS).status == 200


def test_a_url_for_one_upload_reaches_no_other_object(pool, place):
    pool.client(USER, KEY).put_object(Bucket="own", Key="private", Body=b"x")
    assert send(pool, "PUT", presigned(pool, place), {"X-Amz-Copy-Source": "/own/private"}).status == 403
    assert stored(pool, place) is None


@pytest.mark.parametrize("secret", [KEY, WRONG])
def test_no_archive_is_extracted(pool, place, secret):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo(place["Key"]))
    headers = TRAILER | {"X-Amz-Meta-Snowball-Auto-Extract": "true"}
    assert (
        send(pool, "PUT", "/own/a.tar", signed(pool, "PUT", "/own/a.tar", headers, secret), archive.getvalue()).status
        == 403
    )
    assert stored(pool, place) is None


def test_replication_headers_and_select_are_refused(pool, place):
    headers = {"X-Minio-Replication-Server-Side-Encryption-Iv": "AAAA"}
    assert send(pool, "PUT", presigned(pool, place), headers, b"x").status == 403
    client = pool.client(USER, KEY)
    client.put_object(**place, Body=b"a\n")
    formats = {"InputSerialization": {"CSV": {}}, "OutputSerialization": {"CSV": {}}}
    with pytest.raises(ClientError, match="S3 Select is off"):
        client.select_object_content(**place, Expression="select * from s3object", ExpressionType="SQL", **formats)


def test_a_user_cannot_make_further_keys(pool, mc):
    body, headers = "Action=AssumeRole&Version=2011-06-15", {"Content-Type": "application/x-www-form-urlencoded"}
    assert send(pool, "POST", "/", signed(pool, "POST", "/", headers, service="sts", body=body), body).status == 403
    with pytest.raises(minio.RefusalError, match="Only the administrator"):
        mc("admin", "accesskey", "create", "s3", login=f"{USER}:{KEY}")


def test_administration_and_metrics_need_the_right_secret(pool, mc):
    with pytest.raises(minio.RefusalError, match="signature"):
        mc("admin", "user", "list", "s3", login=f"{ROOT_USER}:{WRONG}")
    for secret, status in ((WRONG, 403), (KEY, 200)):
        token = {"Authorization": f"Bearer {minio_token(USER, secret)}"}
        assert send(pool, "GET", "/minio/v2/metrics/cluster", token).status == status
    for target in ("/", "/own/", "/minio/metrics/v3", "/minio/admin/v3/export-iam", "/minio/kms/v1/status"):
        assert send(pool, "GET", target).status == 403, target


def test_a_new_key_works_at_once_and_a_replaced_one_stops(pool, place, mc):
    def works(user, secret):
        try:
            return pool.client(user, secret).put_object(**place, Body=b"x")
        except ClientError:
            return False

    assert works(USER, KEY)
    mc("admin", "user", "add", "s3", stdin=f"new@example.com\n{KEY}\n")
    mc("admin", "policy", "attach", "s3", "readwrite", "--user", "new@example.com")
    assert works("new@example.com", KEY)
    (account,) = mc("admin", "user", "svcacct", "add", "s3", USER)
    assert works(account["accessKey"], account["secretKey"])
    mc("admin", "user", "add", "s3", stdin="new@example.com\nthe-next-key\n")
    until(lambda: not works("new@example.com", KEY), 30)
    assert works("new@example.com", "the-next-key")


def test_without_the_verifier_such_uploads_are_refused_and_reads_go_on(pool, place):
    listener = pool.folder / f"{pool.ports[0]}.sock"
    away = listener.rename(listener.with_suffix(".away"))
    try:
        assert send(pool, "PUT", path(place), signed(pool, "PUT", path(place), TRAILER, WRONG), CHUNKS).status == 503
        assert pool.client(USER, KEY).list_objects_v2(Bucket="own", Prefix=place["Key"])["KeyCount"] == 0
    finally:
        away.rename(listener)


@pytest.mark.parametrize("proxied", [True, False])
def test_validation_fails_the_pinned_minio_and_passes_its_proxy(pool, tmp_path, monkeypatch, proxied):
    endpoint = f"https://{pool.host if proxied else DIRECT}:{pool.ports[0]}"
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=pool.ca_file))
    monkeypatch.setattr(probe, "_OPENER", urllib.request.build_opener(tls))
    monkeypatch.setattr(collect, "_endpoints", lambda _: [endpoint])
    plan = plan_of(tmp_path, SITE)
    remote = SimpleNamespace(probe=lambda host, name, seconds, **arguments: probe.main(**arguments))
    collector = SimpleNamespace(
        plan=plan, facts={"gpu01": {}}, remote=remote, obstacle=lambda _: None, secret=lambda _: KEY
    )
    result = CHECKS["s3-wrong-secret"].run(plan, collect.wrong_secret(collector), "s3")
    if proxied:
        assert result.status is Status.PASS, result
    else:
        assert (result.status, result.code) == (Status.FAIL, "s3.wrong_secret")
        assert result.message == f"with a wrong secret, {endpoint} takes an upload with an unsigned trailer"
    assert stored(pool, {"Bucket": VALIDATION, "Key": "wrong-secret"}) is None
