"""Clients of the systems that Rackwright drives: BMCs, Foreman, switches, Storage Scale, AWX and image registries."""
