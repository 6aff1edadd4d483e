"""Writes the server's logs as one JSON object a line, with no secrets."""

import json
import logging
import re
from datetime import UTC, datetime

_SECRET = re.compile(
    r"""
      emma_[\w-]{43}                          # an API token
    | (?<=/)(?:[\w:-]|%3A){32,}(?!\.py)(?!\w) # a one-time link's part of a path
    | (?<=://)[^/\s]+(?=@)                    # the name and password in a service's address
    | (?<=[?&])(?:code|key|next|state|token)=[^&\s]+
    """,
    re.VERBOSE,
)


class JsonFormatter(logging.Formatter):
    """Formats a record as one line of JSON, with secrets masked.

    A traceback shows code and messages, never local variables. A record's extras are left out.
    """

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _SECRET.sub("[hidden]", record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = _SECRET.sub("[hidden]", self.formatException(record.exc_info))
        return json.dumps(line)
