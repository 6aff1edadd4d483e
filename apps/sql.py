"""Runs the few statements that are written in SQL.

They are small, and nearly every request or write makes them. The ORM would take several times as
long to build one as the database takes to run it. Only times are converted, so SQLite may give 1
for True, and gives text for a UUID.
"""

from datetime import UTC, datetime
from typing import Any

from django.db import connection


def fetch(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, _as_stored(parameters))
        return [tuple(map(_as_read, row)) for row in cursor.fetchall()]


def fetch_value(sql: str, *parameters: Any) -> Any:
    """Return the first column of the first row, or None if there is no row."""
    rows = fetch(sql, *parameters)
    return rows[0][0] if rows else None


def update(sql: str, *parameters: Any) -> int:
    """Return how many rows it matched."""
    with connection.cursor() as cursor:
        cursor.execute(sql, _as_stored(parameters))
        return int(cursor.rowcount)


def _as_stored(parameters: tuple[Any, ...]) -> list[Any]:
    """SQLite compares times as text, so they must be spelt as the ORM spells them."""
    return [
        connection.ops.adapt_datetimefield_value(each) if isinstance(each, datetime) else each
        for each in parameters
    ]


def _as_read(value: Any) -> Any:
    return value.replace(tzinfo=value.tzinfo or UTC) if isinstance(value, datetime) else value
