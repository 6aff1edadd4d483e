from django.urls import path

from apps.benchmarks import announcements, api, views
from apps.benchmarks.wizard import views as wizard

_BENCHMARK = "benchmarks/<slug:slug>/"
_FILE = _BENCHMARK + "releases/<int:number>/files/<str:name>"

urlpatterns = [
    path(_BENCHMARK + "about/", views.about, name="about"),
    path(_BENCHMARK + "announcements/", announcements.page, name="announcements"),
    path(_BENCHMARK + "roles/<uuid:uid>/remove/", views.remove, name="remove_role"),
    path(_FILE, views.download, name="download"),
    path("invitations/<slug:key>/", views.invitation, name="benchmark_invite"),
    path("new/", wizard.start, name="new_benchmark"),
    path("new/<uuid:uid>/columns/", wizard.columns, name="setup_columns"),
    path("new/<uuid:uid>/review/", wizard.review, name="setup_review"),
    path("new/<uuid:uid>/cancel/", wizard.cancel, name="setup_cancel"),
]
api_urlpatterns = [
    path("benchmarks/", api.benchmarks, name="api_benchmarks"),
    path(_BENCHMARK, api.benchmark, name="api_benchmark"),
    path(_BENCHMARK + "announcements/", announcements.api, name="api_announcements"),
    path(_FILE, api.file, name="api_download"),
]
