---
# The settings are in .config/molecule/config.yml.
scenario:
  name: bundle
  test_sequence: [create, prepare, check, converge, idempotence, verify, destroy]
