import sys

import click
from django.conf import settings

from apps.operations import boot
from emma.errors import BadInput


@click.command()
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
def command(threads: int) -> None:
    """Score submissions, send email and keep deadlines, for servers that use Redis."""
    boot.ready()
    if not settings.REDIS_URL:
        raise BadInput("A worker needs REDIS_URL. Without it, `emma up` does this work itself.")
    from emma_site.background import run_worker  # keeps Celery out of `emma --help`

    click.echo("The worker is starting. Press Ctrl-C to stop.")
    sys.exit(run_worker(threads))
