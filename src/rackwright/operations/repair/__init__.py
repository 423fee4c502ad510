"""The service that repairs faulty GPU nodes, and tests idle ones. It runs on the management nodes."""
