from django.urls import URLPattern, path

from apps.consoles.home.views import home
from apps.consoles.operations import urls as operations
from apps.consoles.operator import urls as operator

urlpatterns = [path("", home, name="home"), *operator.urlpatterns, *operations.urlpatterns]
api_urlpatterns: list[URLPattern] = []
