from importlib import import_module

from django.apps import AppConfig


class ScoringConfig(AppConfig):
    name = "apps.scoring"

    def ready(self) -> None:
        # This registers the task that `apps.submissions.queue` sends by name.
        import_module("apps.scoring.worker")
