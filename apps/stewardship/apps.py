from importlib import import_module

from django.apps import AppConfig


class StewardshipConfig(AppConfig):
    name = "apps.stewardship"

    def ready(self) -> None:
        for module in ("closing", "rescoring"):  # each registers its job handler
            import_module(f"{self.name}.{module}")
