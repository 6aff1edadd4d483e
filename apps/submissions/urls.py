from django.urls import path

from apps.submissions import api
from apps.submissions.views import attempt, lost, practice, submit

urlpatterns = [
    path("benchmarks/<slug:slug>/submit/", submit.submit, name="submit"),
    path("benchmarks/<slug:slug>/practice/", practice.page, name="practice"),
    path("attempts/<uuid:uid>/", attempt.attempt, name="attempt"),
    path("attempts/<uuid:uid>/promote/", attempt.promote, name="promote"),
    path("attempts/<uuid:uid>/final/", attempt.choose_final, name="choose_final"),
    path("attempts/<uuid:uid>/restore/", lost.restore, name="restore_upload"),
]
api_urlpatterns = [
    path("benchmarks/<slug:slug>/submissions/", api.submissions, name="api_submit"),
    path("benchmarks/<slug:slug>/allowance/", api.allowance, name="api_allowance"),
    path("benchmarks/<slug:slug>/check/", api.check, name="api_check"),
    path("benchmarks/<slug:slug>/practice/", practice.api, name="api_practice"),
    path("submissions/<uuid:uid>/", api.submission, name="api_submission"),
    path("submissions/<uuid:uid>/promote/", api.promote, name="api_promote"),
    path("submissions/<uuid:uid>/final/", api.final, name="api_final"),
    path("submissions/<uuid:uid>/file/", api.file, name="api_file"),
    path("submissions/<uuid:uid>/restore/", lost.api_restore, name="api_restore"),
    path("submissions/<uuid:uid>/receipt/", api.receipt, name="api_receipt"),
]
