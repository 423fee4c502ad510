---
# Waits until each of wait_services, a list of {host, service}, does its share. It changes nothing.
# A service is kubernetes, postgresql, scale, minio-pool, or a systemd unit. Each gets about a minute.
- name: Wait until the service answers
  ansible.builtin.command: "{{ wait_question.command }}"
  vars:
    wait_questions:
      kubernetes:  # The API server's readiness includes that of its own etcd.
        command: >-
          kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --tls-server-name=kubernetes
          --request-timeout=10s get --raw=/readyz
        answer: ^ok$
      postgresql:  # It is the primary, or streams from it.
        command: >-
          runuser --user=postgres -- psql -XAtqc
          "SELECT NOT pg_is_in_recovery() OR EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')"
        answer: ^t$
      scale:
        command: /usr/lpp/mmfs/bin/mmgetstate -Y
        answer: ":active:"
    wait_question: >-
      {{ wait_questions[item.service] | default({'command': 'systemctl is-active ' ~ item.service, 'answer': '^active$'}) }}
  register: wait_reply
  changed_when: false
  failed_when: wait_reply.rc != 0 or wait_reply.stdout is not search(wait_question.answer)
  check_mode: false
  timeout: 90
  retries: "{{ wait_tries | default(20) }}"
  delay: 3
  delegate_to: "{{ item.host }}"
  loop: "{{ wait_services | rejectattr('service', 'eq', 'minio-pool') }}"
  loop_control: {label: "{{ item.service }} on {{ item.host }}"}

# The answer is 412 while a drive or a server is down, or heals.
- name: Wait until MinIO can take writes with one server less
  ansible.builtin.uri:
    url: https://{{ hostvars[item.host].minio_name }}:{{ minio_port }}/minio/health/cluster?maintenance=true
    use_proxy: false
  register: wait_pool
  check_mode: false
  retries: "{{ wait_tries | default(20) }}"
  delay: 3
  delegate_to: "{{ item.host }}"
  loop: "{{ wait_services | selectattr('service', 'eq', 'minio-pool') }}"
  loop_control: {label: "{{ item.service }} on {{ item.host }}"}
