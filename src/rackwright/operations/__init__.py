"""Day-two work: upgrades, enrolling nodes, deploying, bundles, monitoring and automation."""
