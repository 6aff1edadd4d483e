from importlib import import_module

from django.apps import AppConfig


class SubmissionsConfig(AppConfig):
    name = "apps.submissions"

    def ready(self) -> None:
        for module in ("handlers", "tasks"):  # each registers itself
            import_module(f"{self.name}.{module}")
