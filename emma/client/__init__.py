"""A small client for the REST API. docs/client.md shows it at work."""

from emma.client.answers import Allowance, Refused, Submission, Verdict
from emma.client.client import Client
from emma.client.connection import Unreachable

__all__ = ["Allowance", "Client", "Refused", "Submission", "Unreachable", "Verdict"]
