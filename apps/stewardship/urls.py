from django.urls import path

from apps.stewardship import api
from apps.stewardship.views import corrections, desk, public, rotation

_BENCHMARK = "benchmarks/<slug:slug>/"
_ROTATION = _BENCHMARK + "manage/rotation/"

urlpatterns = [
    path(_BENCHMARK + "desk/", desk.desk, name="desk"),
    path(_BENCHMARK + "desk/registrations/", desk.registrations, name="desk_registrations"),
    path(_BENCHMARK + "desk/appeals/", desk.appeals, name="desk_appeals"),
    path(_BENCHMARK + "desk/rescore/", desk.rescore, name="rescore"),
    path(_BENCHMARK + "manage/appeals/", desk.operators_appeals, name="manage_appeals"),
    path(_BENCHMARK + "desk/corrections/", corrections.desk, name="desk_corrections"),
    path(_BENCHMARK + "manage/labels/", corrections.labels, name="manage_labels"),
    path(_BENCHMARK + "corrections/", corrections.record, name="corrections"),
    path(_BENCHMARK + "flags/", desk.flags, name="flags"),
    path(_BENCHMARK + "rescoring/", public.rescoring, name="rescoring"),
    path(_BENCHMARK + "releases/", public.releases, name="releases"),
    path(_BENCHMARK + "releases/<int:number>/carried/", public.carried, name="carried"),
    path("attempts/<uuid:uid>/carry-over/", public.carry_over, name="carry_over"),
    path(_ROTATION, rotation.rotation, name="rotation"),
    path(_ROTATION + "<int:number>/end-window/", rotation.end_window, name="end_window"),
    path(_ROTATION + "<int:number>/secret/", rotation.publish_secret, name="publish_secret"),
]
api_urlpatterns = [
    path(_BENCHMARK + "rescorings/", api.rescorings, name="api_rescorings"),
    path(_BENCHMARK + "nominations/", api.nominations, name="api_nominations"),
    path("submissions/<uuid:uid>/carry-over/", api.carry_over, name="api_carry_over"),
]
