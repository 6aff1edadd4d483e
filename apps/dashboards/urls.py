from django.urls import URLPattern, path

from apps.dashboards.home.views import home
from apps.dashboards.operator import urls as operator

urlpatterns = [path("", home, name="home"), *operator.urlpatterns]
api_urlpatterns: list[URLPattern] = []
