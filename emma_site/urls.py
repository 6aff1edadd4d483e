from importlib import import_module

from django.conf import settings
from django.urls import include, path

from apps.accounts.signing_up import SignupView
from emma_site import manual, openapi, views

_apps = [import_module(f"{app}.urls") for app in settings.EMMA_APPS]

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("readyz", views.readyz, name="readyz"),
    path("docs/", manual.show, name="manual"),
    path("docs/<slug:page>/", manual.show, name="manual"),
    path("api/v1/", openapi.reference, name="api_reference"),
    path("api/v1/schema/", openapi.schema, name="api_schema"),
    path("api/v1/", include([url for app in _apps for url in app.api_urlpatterns])),
    path("accounts/signup/", SignupView.as_view()),  # in place of allauth's own
    path("accounts/", include("allauth.urls")),
    *(url for app in _apps for url in app.urlpatterns),
]

handler400 = views.bad_request
handler404 = views.not_found
handler500 = views.server_error
