---
# The linter's list of versions ends at 2.19.
requires_ansible: ">=2.20.0"  # noqa: meta-runtime[unsupported-version]
