"""The air-gap bundle: all that a site downloads, in one folder."""
