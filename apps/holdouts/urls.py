from django.urls import path

from apps.holdouts import api, views

_LOOKS = "benchmarks/<slug:slug>/looks/"
_RELEASE = _LOOKS + "<int:number>/"

urlpatterns = [
    path(_LOOKS, views.holdout, name="holdout"),
    path(_RELEASE, views.holdout, name="holdout"),
    path(_RELEASE + "looks.csv", views.export, name="holdout_csv"),
    path(_RELEASE + "memo/", views.memo, name="holdout_memo"),
    path(_RELEASE + "import/", views.preview_import, name="holdout_import"),
    path(_RELEASE + "import/confirm/", views.confirm_import, name="holdout_confirm"),
    path(_RELEASE + "import/correct/", views.correct_import, name="holdout_correct"),
    path(_RELEASE + "decide/", views.decide, name="holdout_decide"),
    path("attempts/<uuid:uid>/decision/", views.add_decision, name="holdout_decision"),
]
api_urlpatterns = [path("benchmarks/<slug:slug>/verdict/", api.verdict, name="api_verdict")]
