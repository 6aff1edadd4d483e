"""Gets an installation ready for any command that needs the database."""

import os

import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from emma_site.home import locked


def ready() -> None:
    """Set Django up, and migrate if there is anything to migrate."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
    django.setup()
    with locked("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
