from django.urls import path

from apps.dashboards.home import home
from apps.dashboards.operator import (
    admission_views,
    benchmark_views,
    people_views,
    phase_views,
    undo_views,
)

_MANAGE = "benchmarks/<slug:slug>/manage/"
_RELEASE = _MANAGE + "releases/<int:number>/"
_API_RELEASE = "benchmarks/<slug:slug>/releases/<int:number>/"

urlpatterns = [
    path("", home, name="home"),
    path(_MANAGE, benchmark_views.manage, name="manage"),
    path(_RELEASE + "open/", benchmark_views.open_release, name="open_release"),
    path(_RELEASE + "close/", benchmark_views.close, name="close_release"),
    path(_MANAGE + "text/", benchmark_views.details, name="manage_details"),
    path(_MANAGE + "files/", benchmark_views.files, name="manage_files"),
    path(_MANAGE + "phases/", phase_views.phases, name="manage_phases"),
    path(_RELEASE + "exports/<str:name>", phase_views.download, name="export"),
    path(_MANAGE + "change/", undo_views.undo, name="manage_undo"),
    path(_MANAGE + "roles/", people_views.people, name="manage_people"),
    path(_MANAGE + "invitations/<int:pk>/withdraw/", people_views.withdraw, name="withdraw_invite"),
    path(_MANAGE + "admission/", admission_views.queue, name="manage_admission"),
    path(_MANAGE + "teams/", people_views.teams, name="manage_teams"),
    path(_MANAGE + "teams/<uuid:uid>/", people_views.team, name="manage_team"),
]
api_urlpatterns = [
    path("benchmarks/<slug:slug>/admissions/", admission_views.admissions),
    path(_API_RELEASE + "practice-set/", phase_views.api_practice_set),
    path(_API_RELEASE + "late-scoring/", phase_views.api_late_scoring),
    path(_API_RELEASE + "exports/<str:name>", phase_views.api_download),
]
