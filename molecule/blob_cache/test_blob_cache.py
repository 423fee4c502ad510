GET = "wget -SO- --tries=1 --ca-certificate=/etc/rackwright/blob-cache/server.crt --header=Range:bytes=0-1"
BLOB = f"bucket/team/blobs/00/00/{'0' * 64}"


def test_with_no_store_nothing_is_served_and_the_cache_is_its_users_alone(host):
    url = host.file("/etc/rwmeta/blob-caches").content_string.strip()
    assert "HTTP/1.1 400" in host.run(f"{GET} {url}/{BLOB}").stderr
    assert "HTTP/1.1 500" in host.run(f"{GET} '{url}/{BLOB}?X-Amz-Signature=0'").stderr
    assert host.check_output("stat -c '%a %U' /var/cache/rackwright-blobs/blocks") == "700 rackwright-cache"
    assert host.check_output("ss -Hltn sport = :80") == ""
