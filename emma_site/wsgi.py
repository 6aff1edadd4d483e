"""The web application, for `emma up` or any WSGI server."""

import gc

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from apps.operations import boot
from emma.cli.group import loading
from emma_site.storage import collect_assets
from emma_site.transfers import Limits

boot.ready()
with boot.alone():
    call_command("createcachetable", verbosity=0)
collect_assets()
with loading():
    application = get_wsgi_application()
    reverse("healthz")  # imports every view now, so that the first visitor does not wait for it
    from emma_site.background import THREADS_BESIDE_WEB, connections_for, pool_connections
gc.set_threshold(10_000)  # at Python's 700, each request that uses the ORM stops for a collection
_for_jobs = 0 if settings.REDIS_URL else connections_for(THREADS_BESIDE_WEB)
pool_connections(Limits.threads + _for_jobs)
