"""What the controller needs to work in Kubernetes: credentials, Pulumi's stack, and Kueue's chart."""
