import pytest

from apps.accounts.services import issue_token
from apps.benchmarks.models import Role
from apps.benchmarks.services.roles import grant_role, remove_role
from emma.errors import BadInput
from emma.steward import actions
from tests import world
from tests.steward.conftest import URL

pytestmark = pytest.mark.django_db


def test_a_custodian_steps_down_only_to_a_successor_who_scores_with_the_same_key(pair, ada):
    pair.open()
    with pytest.raises(BadInput, match="in your custody"):
        remove_role(pair.benchmark, pair.user, pair.user)
    grant_role(pair.benchmark, heir := world.person(), Role.Kind.STEWARD, pair.operator)
    remove_role(pair.benchmark, pair.user, pair.user)
    actions.init(pair.home, URL, "pets", issue_token(heir, "worker"))
    pair.score(ada, 0)
    assert pair.release.attempts.get().score
    world.replay(pair.benchmark)
