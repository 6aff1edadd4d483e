"""The web application, for `emma up` or any WSGI server."""

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from apps.operations import boot
from emma_site import assets

boot.ready()
assets.collect()
with boot.loading():
    application = get_wsgi_application()
    reverse("healthz")  # imports every view now, so that the first visitor does not wait for it
