from importlib import import_module

from django.conf import settings
from django.urls import include, path

_apps = [import_module(f"{app}.urls") for app in settings.EMMA_APPS if app != "apps.audit"]

urlpatterns = [
    path("api/v1/", include([url for app in _apps for url in app.api_urlpatterns])),
    path("accounts/", include("allauth.urls")),
    *(url for app in _apps for url in app.urlpatterns),
]
