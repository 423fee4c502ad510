"""Writes a site from machines that run already. Only ``probing`` and ``logins`` reach them."""
