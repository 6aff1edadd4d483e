"""The record of looks: what it shows, to whom, and what it calls a figure."""

import csv
import io
import json
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.accounts.services import join_team, leave_team
from apps.benchmarks.writing import record, writing
from apps.holdouts import urls
from apps.holdouts.services import add_decision
from apps.scoring.worker import work
from apps.stewardship.rotation import NewRows, rotate
from apps.submissions.services import choose_final
from emma.errors import Unverified, Violation
from emma.ledger.board import BoardRow, check_board
from emma.ledger.events.oversight import LooksWithdrawn
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from emma.values import from_json
from tests import world
from tests.holdouts import SHEET, Holdout

pytestmark = pytest.mark.django_db


@pytest.fixture
def decide(mailoutbox, django_capture_on_commit_callbacks):
    """Decides, and returns the closing emails."""

    def decide(holdout):
        with django_capture_on_commit_callbacks(execute=True):
            holdout.decide()
        return [message for message in mailoutbox if "has closed" in message.subject]

    return decide


def rows_of(holdout):
    return list(csv.DictReader(io.StringIO(holdout.get("holdout_csv").text)))


def log_export(holdout):
    path = f"/api/v1/benchmarks/{holdout.benchmark.slug}/audit/export/"
    return b"".join(world.api(holdout.engineer).get(path).streaming_content).decode()


def pages(holdout, attempt):
    slug, browser = holdout.benchmark.slug, world.browser_of(holdout.engineer)
    paths = [reverse(name, args=[slug]) for name in ("holdout", "about", "submit", "audit_log")]
    paths += ["/", holdout.url("holdout_memo"), attempt.get_absolute_url()]
    answers = {path: browser.get(path) for path in paths}
    assert {answer.status_code for answer in answers.values()} == {200}
    return {path: answer.text for path, answer in answers.items()}


def test_the_csv_has_every_look_with_its_team_and_decisions(holdout):
    holdout.own_up()
    attempt = holdout.look(1, by=holdout.admit("Pricing"), model_name="Trees", note="Depth?")
    sent = {"text": "Went deeper"}
    world.browser_of(holdout.lead).post(reverse("holdout_decision", args=[attempt.uid]), sent)
    holdout.decide()
    first, _, look, reserve = rows_of(holdout)
    assert (first["date"], first["source"], first["score"]) == (
        "2024-03-04",
        "self-reported",
        "0.71",
    )
    assert (look["team"], look["model"], look["look"]) == ("Pricing", "Trees", "1")
    assert (float(look["score"]), look["decision"]) == (attempt.score, "Depth?\nWent deeper")
    assert (reserve["source"], reserve["decision"]) == ("reserve", "ship")
    log = log_export(holdout)
    assert "decision.recorded" in log
    assert "Went deeper" not in log
    assert "Forest" not in log
    world.replay(holdout.benchmark)


def test_a_refused_final_entry_is_on_record_under_one_number(holdout):
    holdout.look(1, model_name="First")
    probe = world.submit(holdout.engineer, holdout.release, world.probe(1), model_name="B")
    assert probe.status == "refused"
    holdout.look(2, model_name="Third")
    choose_final(probe, holdout.engineer)
    holdout.decide()
    assert [(row["look"], row["model"], row["source"]) for row in rows_of(holdout)] == [
        ("1", "First", "EMMA"),
        ("2", "B", "EMMA, refused"),
        ("3", "Third", "EMMA"),
        ("2", "B", "reserve"),
    ]
    page = holdout.get()
    assert re.findall(r'aria-label="Attempt (\d)"', page.text) == ["3", "2", "1"]
    assert page.context["spent"] == 2


def test_a_decision_sent_with_repeated_predictions_is_kept_once(holdout):
    for note in ("Try depth", "Try depth", "Ship it", "Ship it", ""):
        attempt = holdout.look(1, note=note)
    for _ in range(2):
        add_decision(attempt, "Agreed", holdout.lead)
    assert [row["decision"] for row in rows_of(holdout)] == ["Try depth\nShip it\nAgreed"]
    world.replay(holdout.benchmark)


def test_a_preview_saves_nothing_and_a_sheet_sent_again_adds_only_what_is_new(holdout):
    assert "Forest" in holdout.preview(SHEET).text
    assert holdout.verdict()["kind"] == "test"
    holdout.own_up()
    assert "on record already" in holdout.preview(SHEET).text
    holdout.own_up(SHEET + "14.03.2024;Net;0,74;Once more\n")
    assert holdout.verdict()["self_reported_looks"] == 3


def test_the_lead_answers_in_the_preview_without_choosing_the_file_again(holdout):
    sheet = "When,A,B\nMarch 2026\n26-03-14,0.9,0.7\n"
    assert "Import as self-reported" not in holdout.preview(sheet).text
    page = holdout.preview(sheet, score="2", order="ymd")
    assert [(str(look.date), look.score) for look in page.context["new"]] == [("2026-03-14", 0.7)]
    assert "<code>March 2026</code> (line 2)" in page.text


def test_an_import_is_corrected_in_the_open_and_the_verifier_follows(holdout):
    holdout.own_up()
    lead, url = world.browser_of(holdout.lead), holdout.url("holdout_correct")
    wrong = holdout.release.earlier_looks.get(model="Net")
    assert "Tick the looks" in lead.post(url, {"reason": "Typo"}).text
    for _ in range(2):
        lead.post(url, {"reason": "Wrong column", "looks": [wrong.pk]})
    holdout.own_up(SHEET.replace("0,74", "0,64"))
    assert [row["score"] for row in rows_of(holdout)] == ["0.71", "0.64"]
    assert "1 look withdrawn: Wrong column" in holdout.get(user=holdout.engineer).text
    assert "looks withdrawn: 1." in lead.get(reverse("audit_log", args=["churn"])).text
    for _ in range(3):
        lead.post(url, {"reason": "Another set", "all": ""})
    answer = holdout.verdict()
    assert (answer["self_reported_looks"], answer["kind"]) == (0, "validation")
    log = log_export(holdout)
    assert "Wrong column" not in log
    notices = verify_file(io.BytesIO(log.encode()), Pins()).notices
    assert any("withdrew 3 self-reported" in notice for notice in notices)

    with writing(holdout.benchmark) as log:
        record(log, LooksWithdrawn(str(holdout.release.uid), wrong.entry.index, 1, "0" * 64), None)
    with pytest.raises(Violation, match="no such number of imported looks"):
        world.replay(holdout.benchmark)


def test_a_bad_sheet_or_a_stale_preview_imports_nothing(holdout):
    assert "Line 4: <code>soon</code> is not a date" in holdout.preview(SHEET + "soon;x;1;\n").text
    assert "over 1 MB" in holdout.preview(SHEET * 20_000).text
    sent = {"looks": Holdout("other").preview(SHEET).context["packed"]}
    answer = world.browser_of(holdout.lead).post(holdout.url("holdout_confirm"), sent, follow=True)
    assert "not valid here" in answer.text
    assert holdout.verdict()["kind"] == "test"


def test_an_unused_set_gives_a_test_score(holdout, decide):
    attempt = holdout.look(1)
    assert "a test score of" in decide(holdout)[0].body
    assert "its test score is" in pages(holdout, attempt)[attempt.get_absolute_url()]
    assert rows_of(holdout)[-1]["kind"] == holdout.verdict()["kind"] == "test"


def test_a_set_with_a_past_is_never_called_test(holdout, decide):
    holdout.own_up()
    attempt = holdout.look(1)
    [email, _] = decide(holdout)
    assert "a validation score of" in email.body
    for path, text in pages(holdout, attempt).items():
        assert not re.search(r"(?i)(?<!not a )test score|>test<", text), path
    assert (
        {row["kind"] for row in rows_of(holdout)} == {holdout.verdict()["kind"]} == {"validation"}
    )


def test_owning_up_after_the_verdict_relabels_it_and_the_verifier_holds_that(holdout):
    holdout.look(1)
    holdout.decide()
    holdout.own_up()
    assert holdout.verdict()["kind"] == "validation"
    row, state = json.loads(log_export(holdout).splitlines()[-2]), world.replay(holdout.benchmark)
    row = row.get("row", row)
    check_board([from_json(row, BoardRow)], state)
    with pytest.raises(Unverified, match="is a validation score"):
        check_board([from_json(row | {"kind": "test"}, BoardRow)], state)


def test_a_release_that_reuses_rows_is_a_validation_set_and_inherits_the_looks(holdout):
    holdout.own_up()
    holdout.look(1)
    rotate(holdout.benchmark, NewRows(world.labels_file(), allow_overlap=True), by=holdout.lead)
    work()
    memo = world.browser_of(holdout.lead).get(reverse("holdout_memo", args=["churn", 2]))
    assert "This is a validation set" in memo.text
    assert memo.context["memo"].all_looks == 3


def test_pass_or_fail_releases_no_figure_anywhere(decide):
    holdout = Holdout(pass_or_fail=True, threshold=0.5)
    holdout.own_up()
    holdout.release.earlier_looks.filter(model="Net").update(decision="Keep, at 0.74")
    attempt = holdout.look(1, 0.93)
    emails = decide(holdout)
    api, own = world.api(holdout.engineer), f"/api/v1/submissions/{attempt.uid}/"
    paths = [own, f"{own}receipt/", f"{own}receipt/?of=verdict"]
    paths += [f"/api/v1/benchmarks/churn/{end}" for end in ("", "submissions/", "verdict/")]
    answers = {path: api.get(path) for path in paths}
    assert {answer.status_code for answer in answers.values()} == {200}
    seen = pages(holdout, attempt) | {path: answer.text for path, answer in answers.items()}
    seen |= {"export": log_export(holdout), "email": emails[0].body}
    seen |= {name: holdout.get(name).text for name in ("holdout", "holdout_csv")}
    seen["memo"] = holdout.get("holdout_memo", estimate="0.6").text
    for place, text in seen.items():
        assert not re.search(r"(?<![\d:.])0\.(9|\d\d)|\b(7\d|9[0-4])(\.\d+)?%", text), place
    assert "The verdict is to ship" in seen["email"]
    assert holdout.verdict()["ship"] is True
    assert api.get("/api/v1/benchmarks/churn/leaderboard/").status_code == 404


def test_someone_who_left_gets_no_verdict_by_email(holdout, decide):
    holdout.look(1)
    join_team(holdout.engineer.teams.get(), holdout.lead)
    leave_team(holdout.engineer.teams.get(), holdout.engineer)
    assert [message.to for message in decide(holdout)] == [[holdout.lead.email]]


def test_names_and_notes_stay_text(holdout):
    trick = "=1+1<script>alert(1)</script>"
    sheet = f"date,model,score,decision\n2024-03-04,{trick},0.7,{trick}\n"
    shown = [holdout.preview(sheet).text, holdout.preview(f"date,score\n{trick},1\n").text]
    holdout.own_up(sheet)
    attempt = holdout.look(1, by=holdout.admit(trick), model_name=trick, note=trick)
    add_decision(attempt, trick, holdout.lead)
    holdout.decide()
    shown += [holdout.get().text, holdout.get("holdout_memo", estimate=trick).text]
    for text in shown:
        assert "=1+1&lt;script&gt;" in text
        assert "<script>alert" not in text
    cells = [cell for row in rows_of(holdout) for cell in row.values() if "=1+1" in cell]
    assert len(cells) == 6
    assert all(cell.startswith("'") for cell in cells)


def test_to_outsiders_no_page_of_a_holdout_exists(holdout):
    known = {"slug": "churn", "number": 1, "uid": holdout.look(1).uid}
    outsider = world.person(is_operator=True, is_superuser=True)
    for client in (Client(), world.browser_of(outsider)):
        for url in urls.urlpatterns:
            path = reverse(url.name, kwargs={name: known[name] for name in url.pattern.converters})
            assert client.get(path).status_code == client.post(path).status_code == 404, path
    for api in (world.api(), world.api(outsider)):
        real, absent = (api.get(f"/api/v1/benchmarks/{slug}/verdict/") for slug in ("churn", "no"))
        assert (real.status_code, real.content) == (404, absent.content)


def test_only_the_lead_imports(holdout):
    browser = world.browser_of(holdout.engineer)
    for name in ("holdout_import", "holdout_confirm", "holdout_correct"):
        assert browser.post(holdout.url(name)).status_code == 403


def test_the_pages_queries_do_not_grow_with_teams_and_looks():
    holdout, counts = Holdout(budget=10), []
    browser = world.browser_of(holdout.lead)
    for seeds in ([0], [1, 2, 3]):
        for seed in seeds:
            attempt = holdout.look(seed, by=holdout.admit(f"Team {seed}"))
            add_decision(attempt, "Go on", holdout.lead)
        with CaptureQueriesContext(connection) as queries:
            for name in ("holdout", "holdout_csv", "holdout_memo"):
                browser.get(holdout.url(name))
        counts.append(len(queries))
    assert counts[0] == counts[1]
