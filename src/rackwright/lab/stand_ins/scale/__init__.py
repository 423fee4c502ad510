"""Stand-ins for Storage Scale and for an ESS."""
