---
- name: Benchmark tools
  hosts: layer_benchmarks
  gather_facts: false
  become: true
  tags: [benchmarks]
  roles:
    - role: rackwright.cluster.benchmarks
