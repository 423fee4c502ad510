---
blob_cache_urls: []
blob_cache_name: ""
blob_cache_address: ""
blob_cache_port: 9080
blob_cache_folder: /var/cache/rackwright-blobs
blob_cache_size_gib: 200
blob_cache_store_name: ""
blob_cache_store_servers: []
blob_cache_ca_certificate: ""
blob_cache_ca_key: ""
blob_cache_packages: [nginx, openssl]
