---
argument_specs:
  main:
    short_description: nginx as a rack's cache of the metadata service's blobs, and the file by which readers find it
    options:
      blob_cache_urls: {type: list, elements: str, default: [], description: The caches through which this node reads.}
      blob_cache_name: {type: str, default: "", description: The DNS name of this node's own cache. With none it has no cache.}
      blob_cache_address: {type: str, default: "", description: The address on which that listens.}
      blob_cache_port: {type: int, default: 9080, description: Its port.}
      blob_cache_folder: {type: str, default: /var/cache/rackwright-blobs, description: The folder in which it makes its own.}
      blob_cache_size_gib: {type: int, default: 200, description: The most that it holds.}
      blob_cache_store_name: {type: str, default: "", description: The name in the S3 servers' certificates.}
      blob_cache_store_servers: {type: list, elements: str, default: [], description: Each as HOST:PORT.}
      blob_cache_ca_certificate: {type: str, default: "", description: The CA's certificate in PEM.}
      blob_cache_ca_key: {type: str, default: "", no_log: true, description: The CA's key. It stays on the controller.}
      blob_cache_packages: {type: list, elements: str, default: [nginx, openssl], description: Packages to install.}
