from django.urls import URLPattern, path

from apps.submissions import api

urlpatterns: list[URLPattern] = []
api_urlpatterns = [
    path("benchmarks/<slug:slug>/submissions/", api.submit, name="api_submit"),
    path("benchmarks/<slug:slug>/check/", api.check, name="api_check"),
    path("submissions/<uuid:uid>/", api.submission, name="api_submission"),
    path("submissions/<uuid:uid>/promote/", api.promote, name="api_promote"),
    path("submissions/<uuid:uid>/final/", api.final, name="api_final"),
    path("submissions/<uuid:uid>/file/", api.file, name="api_file"),
]
