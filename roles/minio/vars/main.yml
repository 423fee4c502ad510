---
minio_server_source: "{{ lookup('rackwright.cluster.program', 'minio', mirror=minio_conda_mirror, build=minio_build) }}"
# Each build has a path of its own, so a new one changes the unit and waits for a restart like any other change.
minio_server: "/usr/local/bin/minio-{{ minio_server_source | dirname | dirname | basename }}"
minio_certs_folder: /etc/minio/certs
minio_proxy_folder: /etc/minio/proxy
minio_proxy_bind: ":{{ minio_proxy_port }}"
minio_verifier_socket: /run/minio-verifier/socket
minio_redirect: /usr/sbin/nft --file {{ minio_proxy_folder }}/redirect.nft
