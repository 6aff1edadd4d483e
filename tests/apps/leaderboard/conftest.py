import pytest

from apps.benchmarks.custody import embedded
from tests import world


@pytest.fixture
def fixed_secret(monkeypatch):
    """The same splits in every run, for tests that compare figures."""
    secrets = (bytes([number]) * 32 for number in range(256))
    monkeypatch.setattr("emma.custody.custodian.new_secret", secrets.__next__)
    embedded.cache_clear()  # the custodian knows a release by its commitment, which now repeats


@pytest.fixture
def teams(db):
    return {name: world.person(team=name) for name in ("Strong", "Middling", "Weak")}


@pytest.fixture
def release(teams, fixed_secret):
    """An open release with three teams far apart, which entered weakest first."""
    release = world.opened()
    for name, accuracy in (("Weak", 0.55), ("Middling", 0.75), ("Strong", 0.95)):
        world.submit(teams[name], release, world.predictions(name, accuracy))
    return world.fresh(release)
