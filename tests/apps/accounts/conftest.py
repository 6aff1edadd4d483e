import pytest

from apps.accounts import services
from apps.accounts.models import User


@pytest.fixture
def founder(db):
    return User.objects.create_user("founder", "founder@example.org", "correct horse battery")


@pytest.fixture
def guest(db):
    return User.objects.create_user("guest", "guest@example.org")


@pytest.fixture
def team(founder):
    return services.create_team("Straße", founder)


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)
