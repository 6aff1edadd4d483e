from django.urls import path

from apps.leaderboard import api, views

_BENCHMARK = "benchmarks/<slug:slug>/"
_RELEASE = _BENCHMARK + "releases/<int:number>/"

urlpatterns = [
    path("benchmarks/", views.benchmarks, name="benchmarks"),
    path(_BENCHMARK, views.board, name="board"),
    path(_BENCHMARK + "embed/", views.embed, name="embed"),
    path(_BENCHMARK + "teams/<uuid:uid>/", views.team, name="team_page"),
    path(_RELEASE, views.board, name="release_board"),
    path(_RELEASE + "embed/", views.embed, name="embed"),
    path(_RELEASE + "before-and-after/", views.before_and_after, name="before_and_after"),
    path(_RELEASE + "compare/", views.compare, name="compare_teams"),
    path(_RELEASE + "chart.json", views.chart, name="board_chart"),
    path(_RELEASE + "board.csv", views.board_csv, name="board_csv"),
    path(_RELEASE + "board.json", views.board_json, name="board_json"),
]
api_urlpatterns = [
    path(_BENCHMARK + "leaderboard/", api.leaderboard, name="api_leaderboard"),
]
