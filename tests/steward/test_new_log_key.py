import pytest

from apps.audit.keys import LOG_KEYS
from apps.operations.replacing_keys import replace
from emma.steward import actions
from tests import world
from tests.apps.operations.test_replacing_keys import exported, verify
from tests.steward.conftest import URL


@pytest.mark.parametrize("confirm", [True, False])
def test_a_new_log_key_is_cosigned_only_once_it_is_confirmed(own_keys, pair, confirm):
    def is_confirmed():
        pair.work()
        report = verify(exported(pair.release), steward_keys=(pair.release.seal.signing_key,))
        is_noted = "The co-steward has not confirmed the log's new key." in report.notices
        assert is_noted == (report.cosigned < report.size)
        return not is_noted

    pair.open()
    replace(LOG_KEYS, id)
    world.submit(world.person(team="Owls"), pair.release, world.predictions(0))
    assert not is_confirmed()
    assert pair.release.attempts.get().status == "scored"
    assert [each.kind for each in pair.matters()] == ["log_key"]
    actions.init(pair.home, URL, "pets", pair.token)  # as for a new token
    pair.answer_all(confirm)
    assert is_confirmed() == confirm
    assert pair.status().log_key == verify(exported(pair.release)).log_key
