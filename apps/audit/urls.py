from django.urls import path

from apps.audit import views

urlpatterns = [
    path("benchmarks/<slug:slug>/log/", views.audit_log, name="audit_log"),
    path("benchmarks/<slug:slug>/log/<int:index>/", views.log_entry, name="log_entry"),
]
api_urlpatterns = [
    path("benchmarks/<slug:slug>/audit/export/", views.export, name="api_audit_export"),
]
