from apps.consoles.operations import urls as operations
from apps.consoles.operator import urls as operator

urlpatterns = [*operator.urlpatterns, *operations.urlpatterns]
api_urlpatterns = [*operator.api_urlpatterns, *operations.api_urlpatterns]
