from django.urls import URLPattern, path

from apps.leaderboard import views

urlpatterns = [
    path("benchmarks/", views.benchmarks, name="benchmarks"),
    path("benchmarks/<slug:slug>/", views.board, name="board"),
    path("benchmarks/<slug:slug>/releases/<int:number>/", views.board, name="release_board"),
]
api_urlpatterns: list[URLPattern] = []
