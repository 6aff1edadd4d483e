from django.urls import URLPattern, path

from apps.scoring.steward_api import api

_BASE = "benchmarks/<slug:slug>/steward"

urlpatterns: list[URLPattern] = []
api_urlpatterns = [
    path(f"{_BASE}/log/", api.log_page),
    path(f"{_BASE}/parcels/<uuid:uid>/", api.upload),
    path(f"{_BASE}/subjects/<uuid:uid>/", api.subject),
    path(f"{_BASE}/published/", api.published),
    path(f"{_BASE}/published/<int:number>/<str:name>", api.published_file),
    path(f"{_BASE}/answers/", api.answers),
    path(f"{_BASE}/presence/", api.presence),
]
