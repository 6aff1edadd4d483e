from django.urls import path

from apps.benchmarks import api, views

_BENCHMARK = "benchmarks/<slug:slug>/"
_FILE = _BENCHMARK + "releases/<int:number>/files/<str:name>"

urlpatterns = [
    path(_BENCHMARK + "about/", views.about, name="about"),
    path(_FILE, views.download, name="download"),
]
api_urlpatterns = [
    path("benchmarks/", api.benchmarks, name="api_benchmarks"),
    path(_BENCHMARK, api.benchmark, name="api_benchmark"),
    path(_FILE, api.file, name="api_download"),
]
