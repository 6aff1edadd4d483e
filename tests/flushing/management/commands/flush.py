from typing import Any

from django.core.management.commands import flush
from django.db import connections, transaction

from apps.audit.protection import protect, unprotect


class Command(flush.Command):
    """Django empties every table after a test that commits, which the log's triggers refuse."""

    def handle(self, **options: Any) -> None:
        connection = connections[options["database"]]
        with transaction.atomic(using=connection.alias):
            unprotect(connection)
            super().handle(**options)
            protect(connection)
