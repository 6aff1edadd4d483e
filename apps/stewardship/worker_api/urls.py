from django.urls import path

from apps.stewardship.worker_api import api

_BASE = "benchmarks/<slug:slug>/steward"

api_urlpatterns = [
    path(f"{_BASE}/log/", api.log_page),
    path(f"{_BASE}/parcels/<uuid:uid>/", api.upload),
    path(f"{_BASE}/subjects/<uuid:uid>/", api.subject),
    path(f"{_BASE}/answers/", api.answers),
    path(f"{_BASE}/presence/", api.presence),
]
