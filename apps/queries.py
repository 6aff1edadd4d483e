"""Ways to read that skip the ORM's own costs, which on a hot path outweigh the database's."""

from collections.abc import Callable
from copy import copy
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Expression, Func, Model, QuerySet, TextField, Value
from django.db.models.functions import Cast

Row = TypeVar("Row")


class _Argument(Expression):
    """Stands in for an argument while the query is built, and stays among the SQL's parameters."""

    def __init__(self, place: int) -> None:
        super().__init__()
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Build and compile a query once, and from then on only run it. That is three times as quick.

    `build` is called with stand-ins, so it may only compare columns with its arguments: it cannot
    branch on them or read their attributes. An argument is a model or a plain value, never None.
    """

    @cache
    def compiled(count: int) -> tuple[Any, Any, str, list[Any]]:
        queryset = build(*map(_Argument, range(count)))
        compiler = queryset.query.get_compiler(queryset.db)
        sql, parameters = compiler.as_sql()
        return queryset, compiler, sql, list(parameters)

    @wraps(build)
    def run(*arguments: Any) -> list[Row]:
        queryset, compiler, sql, parameters = compiled(len(arguments))
        filled = [_plain(arguments[p.place]) if isinstance(p, _Argument) else p for p in parameters]
        # Threads share the originals, and each has its own connection.
        compiler, own = copy(compiler), queryset.all()
        compiler.connection, compiler.as_sql = connection, lambda: (sql, filled)
        own.query.get_compiler = lambda *args, **kwargs: compiler
        return list(own)

    return run


def _plain(argument: Any) -> Any:
    if isinstance(argument, Model):
        return argument.pk
    if isinstance(argument, int):
        return argument
    return Value(argument).output_field.get_db_prep_value(argument, connection)


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


def as_text(column: str) -> Cast:
    """A JSON column, left for a quicker decoder than Django's."""
    return Cast(column, TextField())


class UuidText(Func):
    """A UUID column as `str` would give it, with no UUID made on the way."""

    template = "CAST(%(expressions)s AS text)"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        groups = (1, 8), (9, 4), (13, 4), (17, 4), (21, 12)
        pieces = (f"substr(%(expressions)s, {start}, {length})" for start, length in groups)
        return self.as_sql(compiler, connection, template=" || '-' || ".join(pieces), **context)
