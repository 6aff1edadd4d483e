from django.apps import AppConfig


class HoldoutsConfig(AppConfig):
    name = "apps.holdouts"

    def ready(self) -> None:
        # Models cannot be imported before this point.
        from apps.holdouts.services import decide_after_only_look
        from apps.submissions.results import after_judging

        after_judging.append(decide_after_only_look)
