"""Saves and loads tables as batches of rows, in a form that suits either database.

Rows are read and written through the models as they stood at the backup's migrations. So an old
backup is loaded into its own schema, and then migrated like any database of its age.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor

from emma.errors import BadInput
from emma.storable import unstorable_in

_BATCH_ROWS = 500
_BATCH_BYTES = 8 * 2**20
_MOST_BYTES = 256 * 2**20  # of a batch when unpacked; only a single row can pass _BATCH_BYTES

Migration = tuple[str, str]


class _Batch(msgspec.Struct, frozen=True):
    model: str
    columns: list[str]
    rows: list[list[Any]]


def applied_migrations() -> list[Migration]:
    return sorted(MigrationExecutor(connection).recorder.applied_migrations())


def models_at(migrations: Iterable[Migration]) -> Apps:
    loader = MigrationExecutor(connection).loader
    wanted = set(migrations)
    if unknown := sorted(wanted - loader.disk_migrations.keys()):
        raise BadInput(
            f"The data is from a newer release: this one lacks the migration "
            f"{'.'.join(unknown[0])}. Upgrade EMMA first."
        )
    return loader.project_state(sorted(wanted)).apps


def migrate(targets: Iterable[Migration] | None = None) -> None:
    """Apply migrations up to `targets`, or to the latest. None is ever reversed."""
    executor = MigrationExecutor(connection, _as_if_committed)
    graph, applied = executor.loader.graph, executor.loader.applied_migrations
    nodes = graph.leaf_nodes() if targets is None else sorted(targets)
    steps = dict.fromkeys(step for node in nodes for step in graph.forwards_plan(node))
    plan = [(graph.nodes[step], False) for step in steps if step not in applied]
    executor.migrate(nodes, plan)


def _as_if_committed(action: str, *_: Any) -> None:
    """After each migration, run PostgreSQL's deferred checks, as a commit would."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


def batches(schema: Apps) -> Iterator[tuple[str, bytes]]:
    """Yield every table's rows in compressed batches, each with a unique name."""
    for model in _models(schema):
        label, columns = model._meta.label_lower, [field.attname for field in _fields(model)]
        for number, rows in enumerate(_pages(model)):
            batch = msgspec.msgpack.encode(_Batch(label, columns, rows))
            yield f"{label}/{number:06}", zlib.compress(batch, 1)


def load(schema: Apps, content: IO[bytes]) -> None:
    """Insert a batch with plain SQL, since saving a model would reset its `auto_now` fields."""
    unpacked = zlib.decompressobj().decompress(content.read(_MOST_BYTES), _MOST_BYTES)
    batch = msgspec.msgpack.decode(unpacked, type=_Batch)
    model = {each._meta.label_lower: each for each in _models(schema)}[batch.model]
    by_column = {field.attname: field for field in _fields(model)}
    fields, quote = [by_column[column] for column in batch.columns], connection.ops.quote_name
    names = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    if connection.vendor == "postgresql":
        for row in batch.rows:
            _refuse_unfit_text(model, dict(zip(fields, row, strict=True)))
    rows = [[_thawed(*pair) for pair in zip(fields, row, strict=True)] for row in batch.rows]
    with connection.cursor() as cursor:
        table = quote(model._meta.db_table)
        cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({places})", rows)


def _refuse_unfit_text(model: Any, row: dict[Any, Any]) -> None:
    """Raise `BadInput` for text that SQLite kept but PostgreSQL cannot store.

    PostgreSQL's own error would not say which row holds it.
    """
    for field, value in row.items():
        if not isinstance(value, str):
            continue
        found = unstorable_in(json.loads(value) if isinstance(field, models.JSONField) else value)
        if isinstance(field, models.CharField) and len(value) > (field.max_length or len(value)):
            found = f"{len(value):,} characters where there is room for {field.max_length:,}"
        if found:
            key = model._meta.pk
            raise BadInput(
                f"PostgreSQL cannot take this backup: in the table {model._meta.db_table}, the "
                f"column {field.column} of the row with {key.column} {row[key]} holds {found}. "
                "Nothing was restored. The backup is whole, and restores to SQLite. To move it, "
                "change that text there and back up again."
            )


def finish_loading(schema: Apps) -> None:
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), _models(schema)):
            cursor.execute(statement)


def _models(schema: Apps) -> list[Any]:
    found = schema.get_models(include_auto_created=True)
    return [model for model in found if model._meta.managed and not model._meta.proxy]


def _fields(model: Any) -> list[Any]:
    fields = model._meta.get_fields(include_parents=False)
    return [field for field in fields if field.concrete and not field.many_to_many]


def _pages(model: Any) -> Iterator[list[list[Any]]]:
    """Yield a table's rows in pages, by primary key, so that no cursor stays open."""
    fields = _fields(model)
    rows = rest = model._base_manager.order_by("pk").values_list("pk", *(f.attname for f in fields))
    while found := list(rest[:_BATCH_ROWS]):
        page: list[list[Any]] = []
        size = 0
        for _, *row in found:
            if size > _BATCH_BYTES:
                yield page
                page, size = [], 0
            page.append([_frozen(*pair) for pair in zip(fields, row, strict=True)])
            size += sum(len(value) for value in page[-1] if isinstance(value, str | bytes))
        yield page
        rest = rows.filter(pk__gt=found[-1][0])


def _frozen(field: Any, value: Any) -> Any:
    is_json = isinstance(field, models.JSONField) and value is not None
    return json.dumps(value) if is_json else value


def _thawed(field: Any, value: Any) -> Any:
    if value is None:
        return None
    is_json = isinstance(field, models.JSONField)
    return field.get_db_prep_save(
        json.loads(value) if is_json else field.to_python(value), connection
    )
