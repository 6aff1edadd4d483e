from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "emma_site"

    def ready(self) -> None:
        # Not in the package's __init__, where every command would wait for Celery.
        import_module("emma_site.celery")
