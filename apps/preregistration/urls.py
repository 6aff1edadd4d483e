from django.urls import path

from apps.preregistration import api, views

_LIST = "benchmarks/<slug:slug>/registrations/"
_ONE = "registrations/<uuid:uid>/"

urlpatterns = [
    path(_LIST, views.registrations, name="registrations"),
    path(_LIST + "new/", views.register, name="register"),
    path("benchmarks/<slug:slug>/start-team/", views.start_team, name="start_team"),
    path(_ONE, views.registration, name="registration"),
    path(_ONE + "amend/", views.amend, name="amend_registration"),
    path(_ONE + "withdraw/", views.withdraw, name="withdraw_registration"),
    path(_ONE + "lift-embargo/", views.lift_embargo, name="lift_embargo"),
]
api_urlpatterns = [
    path(_LIST, api.registrations, name="api_registrations"),
    path(_ONE, api.registration, name="api_registration"),
    path(_ONE + "receipt/", api.receipt, name="api_registration_receipt"),
]
