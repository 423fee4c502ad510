---
directory_bind_dn: ""
directory_password: ""
directory_layout: rfc2307
directory_ca_certificate: ""
directory_takeover: false
directory_homes: ""
directory_login_groups: []
directory_login_packages: [libpam-sss]
directory_packages: [libnss-sss, sssd-dbus, sssd-ldap, sssd-tools]
