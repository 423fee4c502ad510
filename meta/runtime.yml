---
requires_ansible: ">=2.20.0"
