from django.urls import URLPattern, path

from apps.operations.archive import download_archive
from apps.operations.metrics import metrics
from apps.operations.personal import views as personal
from apps.operations.queue import queue

urlpatterns = [
    path("benchmarks/<slug:slug>/queue/", queue, name="queue"),
    path("benchmarks/<slug:slug>/archive/", download_archive, name="archive"),
    path("account/data/", personal.personal_data, name="personal_data"),
    path("account/data/export/", personal.download, name="export_personal_data"),
    path("account/data/erase/", personal.erase, name="erase_account"),
    path("metrics", metrics, name="metrics"),
]
api_urlpatterns: list[URLPattern] = []
