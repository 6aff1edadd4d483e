"""Queries for hot paths, where building one takes the ORM far longer than running it."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache, wraps
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models import Expression, Func, Model, QuerySet, TextField
from django.db.models.functions import Cast

Row = TypeVar("Row")
M = TypeVar("M", bound=Model)

_ADAPTERS: dict[type, Any] = {datetime: models.DateTimeField(), UUID: models.UUIDField()}


class _Argument(Expression):
    """Stands in for an argument while the query is built, and stays among the SQL's parameters."""

    def __init__(self, place: int) -> None:
        super().__init__()
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Turn a `values_list` into SQL once, and from then on only run it. One column comes flat.

    `build` gets stand-ins for its positional arguments, so it may only compare columns with them.
    Each is a model or a plain value, never None. Keyword arguments are real, and may shape the SQL.

    Values come as the driver gives them: JSON as text, a UUID as text or not, a time for `aware`.
    """

    @lru_cache
    def statement(count: int, **shape: Any) -> tuple[str, Sequence[Any]]:
        return build(*map(_Argument, range(count)), **shape).query.sql_with_params()

    @wraps(build)
    def run(*arguments: Any, **shape: Any) -> list[Row]:
        try:
            sql, parameters = statement(len(arguments), **shape)
        except EmptyResultSet:
            return []
        filled = [_plain(arguments[p.place]) if isinstance(p, _Argument) else p for p in parameters]
        with connection.cursor() as cursor:
            cursor.execute(sql, filled)
            rows: list[Any] = cursor.fetchall()
        return [value for (value,) in rows] if rows and len(rows[0]) == 1 else rows

    return run


def prepared_models(
    model: type[M], *related: str
) -> Callable[[Callable[..., QuerySet[M]]], Callable[..., list[M]]]:
    """As `prepared`, for whole instances. `related` is what `select_related` would be given."""
    reader = _Reader(model, related)

    def decorate(build: Callable[..., QuerySet[M]]) -> Callable[..., list[M]]:
        rows = prepared(lambda *arguments: build(*arguments).values_list(*reader.columns))
        return wraps(build)(lambda *arguments: [reader.read(iter(r)) for r in rows(*arguments)])

    return decorate


class _Reader(Generic[M]):
    """Makes an instance, and those that it points to, from the values of `columns`."""

    def __init__(self, model: type[M], related: Sequence[str]) -> None:
        self._model, self._fields = model, model._meta.fields
        paths = [path.partition("__") for path in related]
        self._related: dict[str, _Reader[Any]] = {
            field.name: _Reader(field.related_model, further)
            for field in self._fields
            if isinstance(field.related_model, type)
            and (further := [rest for name, _, rest in paths if name == field.name])
        }
        self._names = [field.attname for field in self._fields]
        self.columns: list[str] = self._names + [
            f"{name}__{column}" for name, other in self._related.items() for column in other.columns
        ]

    def read(self, values: Iterator[Any]) -> M:
        own = list(map(_converted, self._fields, values))
        instance = self._model.from_db(DEFAULT_DB_ALIAS, self._names, own)
        for name, reader in self._related.items():
            if (other := reader.read(values)).pk is not None:
                setattr(instance, name, other)
        return instance


def _plain(argument: Any) -> Any:
    if isinstance(argument, Model):
        return argument.pk
    field = _ADAPTERS.get(type(argument))
    return field.get_db_prep_value(argument, connection) if field else argument


def _converted(field: Any, value: Any) -> Any:
    if isinstance(value, datetime):
        return aware(value)
    if isinstance(value, str):
        return json.loads(value) if isinstance(field, models.JSONField) else field.to_python(value)
    return value


def aware(time: datetime) -> datetime:
    """SQLite's times are in UTC, but do not say so."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


def as_text(column: str) -> Cast:
    """A JSON column, left for a quicker decoder than Django's."""
    return Cast(column, TextField())


class JsonArray(Func):
    """Columns as one text, which msgspec reads sooner than a driver hands them over one by one."""

    template = "CAST(json_build_array(%(expressions)s) AS text)"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        columns = [
            Func(each, function="json") if isinstance(each.output_field, models.JSONField) else each
            for each in self.get_source_expressions()
        ]
        return Func(*columns, function="json_array").as_sql(compiler, connection, **context)


class UuidText(Func):
    """A UUID column as `str` would give it, with no UUID made on the way."""

    template = "CAST(%(expressions)s AS text)"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        groups = (1, 8), (9, 4), (13, 4), (17, 4), (21, 12)
        pieces = (f"substr(%(expressions)s, {start}, {length})" for start, length in groups)
        return self.as_sql(compiler, connection, template=" || '-' || ".join(pieces), **context)
