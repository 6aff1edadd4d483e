"""The yardstick: a new Django project's middleware and constant JSON, on granian alone.

It leaves out EMMA's handling of slow clients, so that the cost of that counts against EMMA.
"""

import secrets
import sys

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path
from granian import Granian
from granian.constants import Interfaces

urlpatterns = [path("", lambda request: JsonResponse({"ok": True}))]


def configure():
    if not settings.configured:
        settings.configure(
            SECRET_KEY=secrets.token_hex(),
            ALLOWED_HOSTS=["127.0.0.1"],
            ROOT_URLCONF="benchmarks.trivial",
            INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
            MIDDLEWARE=[
                "django.middleware.security.SecurityMiddleware",
                "django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.common.CommonMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware",
                "django.middleware.clickjacking.XFrameOptionsMiddleware",
            ],
        )


def load():
    configure()
    return get_wsgi_application()


if __name__ == "__main__":
    Granian(
        "benchmarks.trivial:load",
        factory=True,
        port=int(sys.argv[1]),
        interface=Interfaces.WSGI,
        blocking_threads=16,
        log_enabled=False,
    ).serve()
