---
# Packs versions, devices and logs for a supplier, without secrets: --limit gpu03 -e support_to=$PWD/case.tar.gz
- name: Support bundle
  hosts: state_in_service
  gather_facts: false
  become: true
  ignore_unreachable: true  # A dead node is a reason to want the bundle, which names it.
  tasks:
    - name: Fetch the host keys  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
        lock: false
      run_once: true

    - name: Ask each node
      rackwright.cluster.support_bundle:
        site: "{{ rackwright_site }}"
        step: gather
        hours: "{{ support_hours | default(24) }}"

    - name: Pack the answers  # noqa: run-once[task]
      rackwright.cluster.support_bundle:
        site: "{{ rackwright_site }}"
        step: pack
        name: "{{ now(utc=true, fmt='%Y-%m-%d-%H%M%SZ') }}"
        to: "{{ support_to | default(omit) }}"
        hosts: "{{ ansible_play_hosts_all }}"
      register: support_result
      run_once: true

    - name: Say where it is  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ support_result.msg }}"
      run_once: true
