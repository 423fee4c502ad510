---
- name: Install the tools for drives
  rackwright.cluster.packages:
    present: "{{ scratch_packages }}"

- name: Make one file system of the blank drives, and mount it
  rackwright.cluster.drives:
    disks: "{{ scratch_disks }}"
    mount: "{{ scratch_mount }}"
    label: rw-scratch
    layout: striped
    mode: "1777"
    options: [nodev, nosuid]
