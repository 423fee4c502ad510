---
- name: Install the programs that validation measures with
  rackwright.cluster.packages:
    present: "{{ benchmarks_packages }}"
