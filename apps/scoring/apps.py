from importlib import import_module

from django.apps import AppConfig


class ScoringConfig(AppConfig):
    name = "apps.scoring"

    def ready(self) -> None:
        # Celery discovers tasks only in a worker, and the web process sends this one by name.
        import_module("apps.scoring.tasks")
