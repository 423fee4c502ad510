---
infiniband_host: "{{ inventory_hostname_short }}"
infiniband_driver: inbox
infiniband_ofed_version: ""
infiniband_address: ""
infiniband_mtu: 2044
infiniband_packages: [rdma-core, ibverbs-providers, ibverbs-utils, infiniband-diags]
