from celery import shared_task

from apps.submissions import lost


@shared_task
def notice_restored_files() -> None:
    lost.notice_restored_files()
