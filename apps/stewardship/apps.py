from importlib import import_module

from django.apps import AppConfig


class StewardshipConfig(AppConfig):
    name = "apps.stewardship"

    def ready(self) -> None:
        import_module(f"{self.name}.closing")  # registers its job handler
