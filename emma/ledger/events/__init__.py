"""The events that the audit log can hold, with one module for each subject."""

from emma.values import Value


class Event(Value, frozen=True, tag_field="type"):
    """Something that happened. It holds digests and opaque ids, never personal data."""


class Statement(Event, frozen=True):
    """An event that counts only with the signature of the release's custodian."""
