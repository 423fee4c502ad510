---
argument_specs:
  main:
    short_description: Names, ids and groups from LDAP, through SSSD. It lets nobody log in
    options:
      directory_servers: {type: list, elements: str, required: true, description: Their ldaps or ldap addresses. Both use TLS.}
      directory_base_dn: {type: str, required: true, description: Where the accounts and groups are.}
      directory_bind_dn: {type: str, default: "", description: By default it asks anonymously.}
      directory_password: {type: str, default: "", no_log: true, description: That of the bind DN.}
      directory_layout: {type: str, default: rfc2307, choices: [rfc2307, rfc2307bis, ad], description: SSSD's ldap_schema.}
      directory_ca_certificate: {type: str, default: "", description: The servers' CA in PEM. By default the node's own.}
      directory_takeover: {type: bool, default: false, description: Replace an sssd.conf that this role did not write.}
      directory_packages:
        {type: list, elements: str, default: [libnss-sss, sssd-dbus, sssd-ldap, sssd-tools], description: Packages to install.}
      directory_homes: {type: str, default: "", description: The folder of the homes. With none the directory's users get no shell.}
      directory_login_groups: {type: list, elements: str, default: [], description: The groups whose members may then log in.}
      directory_login_packages: {type: list, elements: str, default: [libpam-sss], description: Further packages for that.}
