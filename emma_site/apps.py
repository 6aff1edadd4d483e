import json
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from emma.storable import require_storable

_ESCAPED_IN_JSON = re.compile(r'[\[{"].*\\u(0000|d[89a-f])')


def _check_text(execute: Callable[..., Any], sql: str, params: Any, many: bool, *rest: Any) -> Any:
    """Run a query, unless a parameter has text that cannot be stored, such as a NUL character.

    Every query passes here, so no field can be forgotten. A restore's rows come as `many`, and are
    not checked.
    """
    for value in () if many else params or ():
        if value is None or isinstance(value, int):  # most are
            continue
        if isinstance(value, str) and _ESCAPED_IN_JSON.match(value):  # as SQLite is given JSON
            with suppress(json.JSONDecodeError, RecursionError):
                value = json.loads(value)
        require_storable(getattr(value, "obj", value), "A name or some other text")  # psycopg's
    return execute(sql, params, many, *rest)


def _check_queries(connection: Any, **_: Any) -> None:
    if _check_text not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _check_text)


class SiteConfig(AppConfig):
    name = "emma_site"

    def ready(self) -> None:
        connection_created.connect(_check_queries)
        # Not in the package's __init__, where every command would wait for Celery.
        import_module("emma_site.celery")
