"""Running an installation: its queue, its metrics, archives and personal data."""
