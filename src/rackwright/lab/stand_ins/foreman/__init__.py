"""A stand-in for Foreman and its proxy. It has only what Rackwright's playbooks use, and refuses the rest."""
