"""A small client for the REST API. docs/client.md shows it at work."""

from emma.client.client import Client
from emma.client.connection import Unreachable
from emma.client.replies import Allowance, Refused, Submission, Verdict

__all__ = ["Allowance", "Client", "Refused", "Submission", "Unreachable", "Verdict"]
