from django.urls import path

from apps.leaderboard import api
from apps.leaderboard.views import boards, listing, log, teams

_BENCHMARK = "benchmarks/<slug:slug>/"
_RELEASE = _BENCHMARK + "releases/<int:number>/"

urlpatterns = [
    path("benchmarks/", listing.benchmarks, name="benchmarks"),
    path(_BENCHMARK, boards.board, name="board"),
    path(_BENCHMARK + "embed/", boards.embed, name="embed"),
    path(_BENCHMARK + "teams/<uuid:uid>/", teams.team, name="team_page"),
    path(_BENCHMARK + "log/", log.audit_log, name="audit_log"),
    path(_BENCHMARK + "log/<int:index>/", log.log_entry, name="log_entry"),
    path(_RELEASE, boards.board, name="release_board"),
    path(_RELEASE + "embed/", boards.embed, name="embed"),
    path(_RELEASE + "before-and-after/", boards.before_and_after, name="before_and_after"),
    path(_RELEASE + "chart.json", boards.chart, name="board_chart"),
    path(_RELEASE + "board.csv", boards.board_csv, name="board_csv"),
    path(_RELEASE + "board.json", boards.board_json, name="board_json"),
]
api_urlpatterns = [
    path(_BENCHMARK + "leaderboard/", api.leaderboard, name="api_leaderboard"),
    path(_BENCHMARK + "audit/export/", api.export, name="api_audit_export"),
]
