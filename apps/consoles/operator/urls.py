from django.urls import URLPattern, path

from apps.consoles.operator import views

urlpatterns = [
    path("benchmarks/<slug:slug>/manage/", views.manage, name="manage"),
]
api_urlpatterns: list[URLPattern] = []
