"""The web application, for `emma up` or any WSGI server."""

from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from apps.operations import boot
from emma_site.storage import collect_assets

boot.ready()
with boot.alone():
    call_command("createcachetable", verbosity=0)
collect_assets()
with boot.loading():
    application = get_wsgi_application()
    reverse("healthz")  # imports every view now, so that the first visitor does not wait for it
