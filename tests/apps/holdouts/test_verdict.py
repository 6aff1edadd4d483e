import pytest

from apps.benchmarks.services.entrants import admit
from apps.dashboards.operator.services import grant_slot
from apps.holdouts.services import decide
from apps.holdouts.verdicts import engineers_of, rule_in_words
from apps.scoring.worker import work
from apps.submissions.services import choose_final
from apps.submissions.views.shown import awaited, shown
from emma.spec import Spec, Task, TaskKind
from emma.terms import ShipRule, Terms
from tests import world
from tests.holdouts import Holdout

pytestmark = pytest.mark.django_db


def submit_page(holdout, user):
    return world.browser_of(user).get(f"/benchmarks/{holdout.benchmark.slug}/submit/").text


def test_more_teams_buy_no_more_looks(holdout):
    others = [holdout.admit(name) for name in ("Second", "Third", "Fourth")]
    for seed, user in enumerate([holdout.engineer, *others[:2]]):
        assert holdout.look(seed, by=user).status == "scored"
    assert holdout.look(9, by=others[2]).reason == "budget"
    world.replay(holdout.benchmark)


def test_the_verdict_is_on_one_final_entry_whoever_sent_the_best(holdout):
    other = holdout.admit("Second")
    weak = holdout.look(1, 0.6)
    holdout.look(2, 0.9, by=other)
    choose_final(weak, holdout.engineer)
    holdout.decide()
    assert holdout.release.rows.count() == 1
    for user in (holdout.lead, holdout.engineer, other):
        answer = holdout.verdict(user)
        assert (answer["final_entry"], answer["ship"]) == (str(weak.uid), False)
    world.replay(holdout.benchmark)


def test_the_lead_may_look_from_the_same_budget(holdout):
    team = world.create_team("Leads", holdout.lead)
    admit(holdout.benchmark, team, holdout.lead)
    assert "must cite" not in submit_page(holdout, holdout.lead)
    assert holdout.look(1, by=holdout.lead).status == "scored"
    assert holdout.look(2).status == "scored"
    assert holdout.get().context["budget_left"] == 1
    world.replay(holdout.benchmark)


def test_there_is_no_verdict_and_no_reserve_figure_before_the_lead_decides(holdout):
    attempt = holdout.look(1, 0.9)
    answer = holdout.verdict()
    assert (answer["stage"], answer["final_entry"]) == ("open", str(attempt.uid))
    assert (answer["ship"], answer["score"], answer["interval"]) == (None, None, None)


@pytest.mark.parametrize(("accuracy", "ship"), [(0.8, True), (0.6, False)])
def test_with_a_budget_of_one_the_verdict_follows_the_look_on_all_rows(accuracy, ship):
    holdout = Holdout(budget=1)
    holdout.look(1, accuracy)
    answer = holdout.verdict()
    assert (answer["stage"], answer["ship"], answer["kind"]) == ("closed", ship, "test")
    exact = (world.guesses(1, accuracy) == world.TRUTH).mean()
    assert answer["score"] == pytest.approx(exact, abs=1e-4)
    assert f"Verdict: {'ship' if ship else 'stop'}" in holdout.get().text
    world.replay(holdout.benchmark)


@pytest.mark.parametrize(
    ("accuracy", "word", "tone"), [(0.8, "ship", "good"), (0.6, "stop", "bad")]
)
def test_the_engineer_and_the_lead_are_shown_the_verdict(accuracy, word, tone):
    holdout = Holdout(budget=1)
    attempt = holdout.look(1, accuracy)
    engineer, lead = map(world.browser_of, (holdout.engineer, holdout.lead))
    for path in (f"/benchmarks/churn/submit/?sent={attempt.uid}", attempt.get_absolute_url()):
        text = engineer.get(path).text
        assert f'"headline">Verdict: {word}<' in text
        assert f'"outcome {tone}"' in text
    for page in (lead.get("/"), engineer.get("/"), engineer.get("/benchmarks/churn/submit/")):
        assert f"Verdict: {word}, on attempt 1." in page.text


def test_the_engineers_page_keeps_watching_until_the_verdict_is_there(holdout):
    attempt = holdout.look(1)
    decide(holdout.release, str(attempt.uid), holdout.lead)
    page = world.browser_of(holdout.engineer).get(attempt.get_absolute_url())
    assert page.context["awaited"]
    assert "The verdict follows" in page.text
    assert "outcome good" not in page.text


def test_a_page_that_loads_while_the_only_look_is_judged_keeps_watching():
    holdout = Holdout(budget=1)
    read_while_open = holdout.release
    holdout.look(1)
    assert read_while_open.stage == "open"
    assert awaited(shown(list(read_while_open.attempts.all())))


def test_a_bad_file_does_not_spend_the_only_look():
    holdout = Holdout(budget=1)
    assert world.submit(holdout.engineer, holdout.release, b"id,prediction\n1,cat\n").reason
    assert holdout.release.stage == "open"
    assert "only look" in submit_page(holdout, holdout.engineer)


def test_a_granted_slot_leaves_the_decision_to_the_lead():
    holdout = Holdout(budget=1)
    grant_slot(holdout.release, engineers_of(holdout.benchmark), holdout.lead)
    holdout.look(1)
    holdout.look(2)
    assert holdout.release.stage == "open"


def test_an_ordinary_benchmark_gives_each_team_its_own_verdict_at_close():
    release = world.opened(budget=1, terms={"ship_rule": ShipRule(0.7)})
    good, poor, absent = (world.person(team=name) for name in ("Good", "Poor", "Absent"))
    world.submit(good, release, world.predictions(1, 0.9))
    world.submit(poor, release, world.predictions(2, 0.55))
    assert world.fresh(release).stage == "open"
    world.close(release)
    answers = [world.api(u).get("/api/v1/benchmarks/pets/verdict/") for u in (good, poor, absent)]
    assert [answer.json()["ship"] for answer in answers] == [True, False, None]


def test_a_benchmark_with_no_rule_says_so():
    world.opened()
    answer = world.api(world.person()).get("/api/v1/benchmarks/pets/verdict/").json()
    assert (answer["rule"], answer["ship"]) == (None, None)


def test_the_rule_is_worded_in_the_metrics_direction():
    spec = Spec((Task("label", TaskKind.NUMBER, "rmse"),))
    words = rule_in_words(Terms(spec, ship_rule=ShipRule(1234567.5, whole_interval=True)))
    assert "RMSE on the reserve is at most 1234567.5, and so is the whole" in words


def test_the_reserve_is_spent_only_on_the_entry_that_the_lead_saw(holdout):
    def decide(user, attempt):
        sent = {"final": attempt.uid if attempt else ""}
        return world.browser_of(user).post(holdout.url("holdout_decide"), sent, follow=True)

    assert "nothing to decide on" in decide(holdout.lead, None).text
    seen = holdout.look(1, 0.6)
    better = holdout.look(2, 0.9, score=False)
    assert "still being scored" in decide(holdout.lead, seen).text
    work()
    assert "has changed to attempt 2" in decide(holdout.lead, seen).text
    assert decide(holdout.engineer, better).status_code == 403
    assert holdout.release.stage == "open"
    assert "Deciding" in decide(holdout.lead, better).text
    work()
    assert holdout.verdict()["ship"] is True
