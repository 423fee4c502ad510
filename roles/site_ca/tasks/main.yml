---
- name: Install the trust store
  rackwright.cluster.packages:
    present: "{{ site_ca_packages }}"

- name: Trust the site's CA
  rackwright.cluster.config:
    name: ca
    files:
      - path: /usr/local/share/ca-certificates/rackwright-site.crt
        content: "{{ site_ca_certificate }}"
    command: [update-ca-certificates, --fresh]
