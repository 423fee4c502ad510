---
# The role variables that only a running play can work out: secrets, what is in the site's state, and what other hosts report.
# The inventory sets these templates on the group `all`, so group_vars/ and host_vars/ override them.
# Names that start with rackwright_ are set by the inventory, or once for all hosts by the play's first tasks.
backups_public_key: "{{ lookup('rackwright.cluster.site', 'backup_public_key') }}"
backups_in_state: "{{ lookup('rackwright.cluster.site', 'metadata_backups') }}"

base_hosts: "{{ lookup('rackwright.cluster.site', 'hosts_file') }}"

blob_cache_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
blob_cache_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"

bmc_password: "{{ rackwright_provisioning.bmc_password }}"
bmc_delivered_password: "{{ rackwright_provisioning.delivered[inventory_hostname] | default('') }}"

bundle_address: "{{ ansible_host }}"

containerd_pause_image: "{{ rackwright_images.pause }}"
containerd_mirrored: "{{ rackwright_images.values() | map('split', '/') | map('first') | unique }}"
containerd_registry_password: "{{ rackwright_registry_password }}"

directory_password: "{{ lookup('rackwright.cluster.users', 'directory_password') }}"
directory_ca_certificate: "{{ lookup('rackwright.cluster.users', 'directory_ca') }}"

door_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
door_ca_key: "{{ lookup('rackwright.cluster.users', 'door_ca_key') }}"
door_own_certificate: "{{ lookup('rackwright.cluster.users', 'door_certificate') }}"
door_registry_password: "{{ lookup('rackwright.cluster.site', 'registry_push_password') }}"
door_seats: "{{ lookup('rackwright.cluster.users', 'tenants') }}"

foreman_config_password: "{{ rackwright_provisioning.foreman_password }}"
foreman_config_ca_file: "{{ rackwright_provisioning.ca_file }}"
foreman_config_objects: "{{ rackwright_foreman_objects }}"
foreman_config_bmc_password: "{{ bmc_password }}"

foreman_server_takeover: "{{ preflight_takeover }}"
foreman_server_password: "{{ lookup('rackwright.cluster.site', 'foreman_password') }}"
foreman_server_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
foreman_server_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"

ingest_keys: "{{ lookup('rackwright.cluster.storage', 'ingest_keys') }}"

kubernetes_etcd_image: "{{ rackwright_images.etcd }}"
kubernetes_secrets: "{{ rackwright_kubernetes_secrets }}"
kubernetes_issuers: "{{ rackwright_issuers }}"
kubernetes_homes: "{{ rackwright_homes }}"

minio_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
minio_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
minio_root_password: "{{ lookup('rackwright.cluster.site', 'minio_root') }}"
minio_people: "{{ lookup('rackwright.cluster.users', 's3_users') }}"
minio_keys: "{{ lookup('rackwright.cluster.site', 's3_keys') | combine(lookup('rackwright.cluster.users', 's3_keys')) }}"

# --tags may skip the role kubernetes, which chooses the host.
pod_isolation_control_plane: "{{ kubernetes_run.delegate | default(inventory_hostname) }}"

postgresql_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
postgresql_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
postgresql_members_ca: "{{ lookup('rackwright.cluster.site', 'postgresql_ca') }}"
postgresql_passwords: "{{ lookup('rackwright.cluster.site', 'database_passwords') }}"

preflight_layers: "{{ group_names | select('match', 'layer_') | map('replace', 'layer_', '') }}"
preflight_ports: "{{ ethernet_connections | map(attribute='ports') | flatten }}"

prometheus_address: "{{ node_metrics_address }}"
prometheus_targets: "{{ lookup('rackwright.cluster.monitoring', 'targets') }}"
prometheus_labels: "{{ lookup('rackwright.cluster.monitoring', 'labels') }}"
prometheus_minio: "{{ lookup('rackwright.cluster.monitoring', 'minio') }}"

provision_fqdn: "{{ rackwright_host.fqdn }}"
provision_address: "{{ rackwright_host.addresses.management }}"
provision_foreman_url: "{{ foreman_config_url }}"
provision_foreman_user: "{{ foreman_config_user }}"
provision_foreman_password: "{{ foreman_config_password }}"
provision_foreman_ca_file: "{{ foreman_config_ca_file }}"
provision_bmc_password: "{{ bmc_password }}"

registry_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
registry_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
registry_password: "{{ lookup('rackwright.cluster.site', 'registry_password') }}"
registry_push_password: "{{ lookup('rackwright.cluster.site', 'registry_push_password') }}"

repair_public_key: "{{ lookup('rackwright.cluster.repair', 'public_key') }}"
repair_secrets: "{{ lookup('rackwright.cluster.repair', 'secrets') }}"
repair_site_files: "{{ lookup('rackwright.cluster.repair', 'site_files') }}"

scale_cluster: "{{ lookup('rackwright.cluster.storage', 'cluster') }}"
scale_ssh_key: "{{ lookup('rackwright.cluster.site', 'scale_ssh_key') }}"
scale_ssh_public_key: "{{ lookup('rackwright.cluster.storage', 'ssh_public_key') }}"
scale_known_hosts: "{{ lookup('rackwright.cluster.storage', 'known_hosts') }}"
scale_homes: "{{ lookup('rackwright.cluster.users', 'homes_in_fileset') }}"
scale_remote_key: >-
  {{ hostvars['scale-owner'].ansible_facts.rackwright_scale_key | default(lookup('rackwright.cluster.storage', 'owner_key')) }}
scale_leaving: "{{ retire_named.names | default([]) }}"

scale_owner_uids: "{{ lookup('rackwright.cluster.users', 'uids') }}"
scale_owner_secrets: "{{ lookup('rackwright.cluster.storage', 'owner_secrets') }}"
scale_owner_client_key: >-
  {{ groups.layer_storage | map('extract', hostvars, 'ansible_facts') | map(attribute='rackwright_scale_key', default={})
     | select | first | default({}) }}

site_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"

slurm_munge_key: "{{ rackwright_munge_key }}"
slurm_members: "{{ rackwright_slurm_members }}"
slurm_layout: "{{ rackwright_slurm_layout }}"
slurm_teams: "{{ rackwright_slurm_teams }}"
slurm_homes: "{{ rackwright_homes }}"

subnet_manager_site: "{{ rackwright_site }}"
subnet_manager_m_key: "{{ lookup('rackwright.cluster.site', 'infiniband_m_key') }}"

switches_password: "{{ lookup('rackwright.cluster.site', 'switch_password') }}"
# A switch's own subnet manager may be the only one. It goes off once this run has seen the site's own.
switches_embedded_sm_off: >-
  {{ rackwright_fabric in groups.layer_subnet_manager | map('extract', hostvars, 'ansible_facts')
     | map(attribute='rackwright_served_fabrics', default=[]) | flatten }}
