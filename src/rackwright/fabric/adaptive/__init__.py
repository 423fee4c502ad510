"""The search for slow parts where the forwarding tables do not tell the path, as under adaptive routing."""
