from django.apps import AppConfig


class BenchmarksConfig(AppConfig):
    name = "apps.benchmarks"

    def ready(self) -> None:
        # Models cannot be imported before this point.
        from apps.accounts import services as accounts
        from apps.benchmarks.services import team_changes

        accounts.before_joining.append(team_changes.join)
        accounts.before_leaving.append(team_changes.leave)
        accounts.before_renaming.append(team_changes.rename)
