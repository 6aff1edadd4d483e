from django.apps import AppConfig


class BenchmarksConfig(AppConfig):
    name = "apps.benchmarks"

    def ready(self) -> None:
        # Models cannot be imported before this point.
        from apps.accounts.services import join_checks
        from apps.benchmarks.services.entrants import check_joining

        join_checks.append(check_joining)
