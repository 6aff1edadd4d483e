from unittest.mock import patch

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction

from apps.audit.selectors import all_entries
from apps.benchmarks.models import Role
from apps.benchmarks.services.roles import grant_role, remove_role
from apps.benchmarks.services.settings import change_policy
from apps.benchmarks.writing import record, writing
from apps.dashboards.operator.services import disqualify, grant_slot
from apps.operations.personal.erasure import erase
from apps.operations.personal.export import export
from apps.scoring.worker import work
from apps.submissions.appeals import decide_appeal, file_appeal
from apps.submissions.services import choose_final
from apps.submissions.states import allowance_of
from emma.custody.predictions import AttemptPredictions
from emma.errors import BadInput, Violation
from emma.ledger.events.oversight import AppealDecided
from emma.models.limits import FailureKind, ModelFailed
from tests import world
from tests.world import opened, person, predictions, probe, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def steward():
    return person()


@pytest.fixture
def member():
    return person(team="<b>Owls</b>")


@pytest.fixture
def refused(steward, member):
    release = opened(steward=steward)
    submit(member, release, predictions(0))
    attempt = submit(member, release, probe(0))
    assert attempt.reason == "context"
    return attempt


def test_an_upheld_appeal_holds_a_slot_and_is_scored(refused, member, steward):
    release = refused.release
    appeal = file_appeal(refused, by=member, text="We mended one row.")
    assert allowance_of(release, refused.entrant).slots_left == 4
    decide_appeal(appeal, steward=steward, upheld=True, ruling="Fair.")
    refused.refresh_from_db()
    assert (refused.status, refused.reason) == ("pending", "")
    assert allowance_of(release, refused.entrant).slots_left == 3
    work()
    refused.refresh_from_db()
    assert (refused.status, refused.score is None) == ("scored", False)
    world.close(release)
    world.replay(release.benchmark)
    assert b"mended" not in b"".join(all_entries(release.benchmark.log))


def test_a_rejected_appeal_is_the_last_word(refused, member, steward):
    appeal = file_appeal(refused, by=member, text="Please.")
    decide_appeal(appeal, steward=steward, upheld=False)
    with pytest.raises(BadInput, match="rejected already"):
        decide_appeal(appeal, steward=steward, upheld=True)
    with pytest.raises(BadInput, match="appealed already"):
        file_appeal(refused, by=member, text="Please!")
    refused.refresh_from_db()
    assert (refused.status, refused.spent_at) == ("refused", None)
    world.replay(refused.release.benchmark)


def test_only_the_team_appeals_and_only_the_steward_rules(refused, member):
    with pytest.raises(PermissionDenied):
        file_appeal(refused, by=person(team="Larks"), text="For a friend.")
    with pytest.raises(BadInput, match="Only a refusal by the query audit"):
        file_appeal(refused.release.attempts.get(number=1), by=member, text="Too low.")
    appeal = file_appeal(refused, by=member, text="Please.")
    for other in (member, person(is_superuser=True)):
        with pytest.raises(PermissionDenied):
            decide_appeal(appeal, steward=other, upheld=True)


def test_nothing_is_filed_or_upheld_once_closing_has_begun(refused, member, steward):
    second = submit(member, refused.release, probe(0))
    appeal = file_appeal(refused, by=member, text="Please.")
    world.close_release(refused.release)
    with pytest.raises(BadInput, match="too late"):
        file_appeal(second, by=member, text="Please.")
    with pytest.raises(BadInput, match="no longer be upheld"):
        decide_appeal(appeal, steward=steward, upheld=True)


def test_the_steward_and_the_team_are_told(
    refused, member, steward, mailoutbox, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        appeal = file_appeal(refused, by=member, text="Please.")
        decide_appeal(appeal, steward=steward, upheld=False, ruling="A & B <i>")
    assert [mail.to for mail in mailoutbox] == [[steward.email], [member.email]]
    assert "<b>Owls</b>" in mailoutbox[0].body
    assert "A & B <i>" in mailoutbox[1].body


def test_an_appeal_buys_no_look_past_the_budget(refused, member, steward):
    release = refused.release
    appeal = file_appeal(refused, by=member, text="We mended one row.")
    change_policy(release.benchmark, 5, 2, None)
    submit(member, release, predictions(1))
    with pytest.raises(BadInput, match="whole budget"):
        decide_appeal(appeal, steward=steward, upheld=True)
    with writing(release.benchmark) as log:
        record(log, AppealDecided(str(release.uid), str(refused.uid), upheld=True))
        with pytest.raises(Violation, match="spent its whole budget"):
            world.replay(release.benchmark)
        transaction.set_rollback(True)
    grant_slot(release, refused.entrant, None)
    decide_appeal(appeal, steward=steward, upheld=True)
    world.replay(release.benchmark)


def test_a_disqualified_team_gets_no_look_by_appeal(refused, member, steward):
    appeal = file_appeal(refused, by=member, text="We mended one row.")
    disqualify(refused.entrant, "Probing.", None)
    with pytest.raises(BadInput, match="disqualified"):
        decide_appeal(appeal, steward=steward, upheld=True)
    assert decide_appeal(appeal, steward=steward, upheld=False).decision == "rejected"


def test_a_pick_whose_model_fails_on_appeal_is_no_final_entry(refused, member, steward):
    choose_final(refused, member)
    decide_appeal(file_appeal(refused, by=member, text="Honest."), steward=steward, upheld=True)
    with patch.object(AttemptPredictions, "produce", side_effect=ModelFailed(FailureKind.TIME)):
        work()
    closed = world.close(refused.release)
    assert closed.rows.get(kind="test").attempt.number == 1
    world.replay(closed.benchmark)


def test_with_no_steward_the_operator_rules_and_the_team_has_a_contact(client, member):
    operator = person()
    release = opened(operator=operator)
    submit(member, release, predictions(0))
    refused, team = submit(member, release, probe(0)), world.browser_of(member)
    page, appeals = refused.get_absolute_url(), "/benchmarks/pets/manage/appeals/"
    assert "Appeal to the operator" in team.get(page).text
    assert operator.email in team.post(page, {"text": "Honest."}, follow=True).text
    assert operator.email not in client.get(page).text

    browser = world.browser_of(operator)
    assert "1 appeal to rule on" in browser.get("/").text
    ruling = {"case": refused.appeal.pk, "decision": "uphold", "ruling": "Fair."}
    assert "You upheld" in browser.post(appeals, ruling, follow=True).text
    work()
    assert "The operator upheld it" in client.get(page).text
    assert release.attempts.get(pk=refused.pk).status == "scored"
    world.replay(release.benchmark)


def test_the_operator_rules_neither_beside_a_steward_nor_on_its_own_team(refused, member, steward):
    benchmark, operator = refused.release.benchmark, person()
    grant_role(benchmark, operator, Role.Kind.OPERATOR)
    appeal = file_appeal(refused, by=member, text="For the steward.")

    def assert_kept_from_operator():
        page = world.browser_of(operator).get("/benchmarks/pets/manage/appeals/")
        assert "For the steward." not in page.text
        with pytest.raises(PermissionDenied):
            decide_appeal(appeal, steward=operator, upheld=True)

    assert_kept_from_operator()
    remove_role(benchmark, steward)
    benchmark.entrants.update(kind="operator")
    assert_kept_from_operator()


def test_an_appeal_is_in_its_author_s_export_and_goes_with_their_account(refused, member):
    file_appeal(refused, by=member, text="My name is Ada.")
    assert [each["text"] for each in export(member)["appeals"]] == ["My name is Ada."]
    erase(member)
    assert refused.release.attempts.get(pk=refused.pk).appeal.text == ""
