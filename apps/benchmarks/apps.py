from django.apps import AppConfig


class BenchmarksConfig(AppConfig):
    name = "apps.benchmarks"

    def ready(self) -> None:
        # Models cannot be imported before this point.
        from apps.accounts import adapter
        from apps.accounts import services as accounts
        from apps.benchmarks.selectors import is_open_invitation
        from apps.benchmarks.services import team_changes

        adapter.invitation_checks.append(is_open_invitation)
        accounts.before_joining.append(team_changes.join)
        accounts.after_joining.append(team_changes.share_admission)
        accounts.before_leaving.append(team_changes.leave)
        accounts.before_renaming.append(team_changes.rename)
