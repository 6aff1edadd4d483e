from django.urls import URLPattern

from apps.stewardship.worker_api import urls as worker_api

urlpatterns: list[URLPattern] = []
api_urlpatterns = [*worker_api.api_urlpatterns]
