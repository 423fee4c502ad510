"""What Foreman must hold for a site, and how it takes a host through an installation."""
