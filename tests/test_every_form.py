"""Every POST form in the templates is sent twice, reloaded later, and sent from a second tab.

A new form fails here until a page of `visits` shows it, or a page that one of their forms leads to.
If it needs more than a word in each required field, say what in `TYPED`.
"""

import re
import shutil
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import F
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from apps.accounts import outbox
from apps.accounts import services as accounts
from apps.accounts.models import OutgoingEmail, SentForm
from apps.benchmarks.announcements import announce
from apps.benchmarks.models import Benchmark, Invite
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.practice_sets import add_practice_set
from apps.benchmarks.services.releases import open_release
from apps.dashboards.operator.services import add_baseline
from apps.scoring.worker import work
from apps.stewardship import corrections
from apps.stewardship.rotation import end_window, rotate
from apps.stewardship.tasks import keep_schedule
from apps.submissions.appeals import file_appeal
from emma.custody.storage import upload_path
from emma.scenes.baselines.export import to_onnx
from emma.terms import ShipRule, SplitPlan
from tests import world
from tests.holdouts import SHEET, Holdout
from tests.pressing import browser_of, button, buttons_on
from tests.two_factor import PASSWORD

pytestmark = pytest.mark.django_db

NEW_ACCOUNT = {"username": "newcomer", "email": "new@example.org", "password1": "tall green horses"}
# By the words that a button starts with.
PRACTICE = b"id,label\np1,cat\np2,dog\np3,dog\n"
TYPED = {
    "Sign up": NEW_ACCOUNT,
    "Create account": NEW_ACCOUNT,
    "Sign in": {"login": "owl", "password": PASSWORD},
    "Change password": {"oldpassword": PASSWORD, "password1": "ab" * 9, "password2": "ab" * 9},
    "Reset my password": {"email": "owl@example.org"},
    "Erase my account": {"username": "loner", "password": PASSWORD},
    "Make operator": {"username": "owl"},
    "Change the schedule": {"every_days": "45"},
    "Rename": {"name": "Larks"},
    "Save the limits": {"per_day": "7"},
    "Save the deadline": {"day": "2099-01-01"},
    "Save the rules": {"admits_everyone": "on"},
    "Save the list": {"text": "owl"},
    "Save": {"description": "A new text"},
    "Admit": {"name": "Newts"},
    "Let in": {"name": "Newts"},
    "Merge": {"into": "Foxes"},
    "Nominate": {"team": "Foxes"},
    "Delete the benchmark": {"address": "pets"},
    "Return": {"comment": "Name the seeds."},
    "File the new version": {"training": "Adam"},
    "Continue": {"labels": world.labels_file()},
    "Check the file": {"labels": world.corrected_file(), "reason": "Wrong labels"},
    "Rotate": {"labels": world.labels_file().replace(b"row-", b"new-")},
    "Preview": {"file": SHEET.encode()},
    "Send it again": {"file": world.predictions(0)},
    "Publish the practice": {"labels": PRACTICE},
    "Try it for free": {"file": PRACTICE},
    "Post and send": {"title": "News", "text": "Some"},
    "Add the download": {"download": b"Read me"},
}
# Two tabs are two requests for these: each adds a thing of its own, or tries once more.
ADDS = (
    "Publish the practice",
    "Make token",
    "Invite",
    "Put on record",
    "Continue",
    "Reset my",
    "Add the",
    "Try again",
)
# These store nothing.
READS = (
    "Try it for",
    "Check for",
    "Run the format",
    "Preview",
    "Update the",
    "Download the",
    "Sign out",
)
_TICKS = ".//input[@type='checkbox'][@name='team' or @name='looks']"
_UNCOUNTED = ("django_session", "emma_cache", SentForm._meta.db_table)


def visits():
    """Yields a browser and its pages, and moves the site on between them."""
    yield browser_of(), [accounts.setup_link()]
    host, steward = world.person("host", is_operator=True), world.person("steward")
    owl, fox = world.person("owl", "Owls"), world.person("fox", "Foxes")
    loner, newt = world.person("loner"), world.person("newt", "Newts", admitted=False)
    accounts.join_team(owl.teams.get(), world.person(is_operator=True))
    accounts.issue_token(owl, "laptop")
    outbox.add("owl@example.org", "Hello", "It is held up.")
    OutgoingEmail.objects.update(error="The mail server is away.")
    link = accounts.invite(owl.teams.get(), by=owl)
    operator, member, desk = browser_of(host), browser_of(owl), browser_of(steward, two_factor=True)
    yield browser_of(), under("/accounts/", "signup/ login/ password/reset/")
    yield member, [*under("/account/", ". tokens/"), "/teams/", f"/teams/{owl.teams.get().uid}/"]
    yield member, ["/accounts/password/change/"]
    yield operator, [*under("/account/", "operators/ outbox/"), "/new/"]

    release, pets = world.sealed(operator=host, steward=steward), "/benchmarks/pets/"
    offer = invite(release.benchmark, Invite.Kind.TEAM, loner, by=host)
    newcomer = browser_of(loner)
    yield newcomer, [link, offer, f"{pets}submit/"]
    button(newcomer, "/account/data/erase/", "Confirm").press(password=PASSWORD)
    yield newcomer, ["/account/data/erase/"]
    yield operator, under(f"{pets}manage/", ". text/ change/ roles/ teams/")
    record = world.register(owl, release, embargoed=True)
    yield member, [record.get_absolute_url(), f"{record.get_absolute_url()}amend/"]
    yield desk, [record.get_absolute_url()]

    release = open_release(release)
    first = world.submit(owl, release, world.predictions(0))
    world.submit(owl, release, world.predictions(1, 0.6))
    world.submit(fox, release, world.predictions(2))
    world.submit(newt, release, world.predictions(3))
    add_baseline(release, "Coin", world.predictions(4), {}, host)
    refused = world.submit(owl, release, world.probe(0))
    yield member, [f"{pets}submit/", refused.get_absolute_url(), f"{pets}rescoring/"]
    file_appeal(refused, by=owl, text="It is another model.")
    Benchmark.objects.update(access="private")
    team = f"teams/{first.entrant.uid}/"
    yield operator, under(f"{pets}manage/", f". files/ labels/ admission/ rotation/ {team}")
    draft = corrections.compare(release, world.corrected_file(), "Wrong labels")
    corrections.go_ahead(corrections.propose(release, draft, host))
    yield desk, under(pets, "desk/ desk/appeals/ desk/corrections/ flags/")
    lose(first)
    yield member, [first.get_absolute_url()]
    world.close(release)
    yield operator, under(pets, "manage/ manage/phases/")
    add_practice_set(world.fresh(release), ("dev.csv", PRACTICE))
    announce(release.benchmark, {"title": "Closed"})
    yield operator, under(pets, "announcements/ practice/")

    holdout = Holdout()
    holdout.look(0)
    lead = browser_of(holdout.lead)
    yield lead, [holdout.url(), holdout.url("holdout_import"), "/benchmarks/churn/manage/teams/"]
    holdout.own_up()
    imported = holdout.release.earlier_looks.first().entry.index
    yield lead, [f"{holdout.url('holdout_correct')}?entry={imported}"]
    terms = {"split": SplitPlan(0.5, 0, 0.5), "ship_rule": ShipRule(0.7)}
    world.sealed("later", operator=host, terms=terms, is_holdout=True, access="private")
    yield operator, ["/benchmarks/later/looks/"]

    old = open_release(world.radio(rows=200, track="models", operator=host))
    model = world.submit(owl, old, to_onnx(world.radio_network()))
    new = rotate(old.benchmark, by=host)
    yield operator, under("/benchmarks/radio/manage/", "rotation/ change/")
    end_window(new, host)
    work()
    keep_schedule()
    yield operator, ["/benchmarks/radio/manage/rotation/"]
    yield member, [f"{model.get_absolute_url()}carry-over/"]


def under(prefix, endings):
    return [prefix + ending.strip(".") for ending in endings.split()]


def lose(attempt):
    default_storage.delete(upload_path(str(attempt.release.uid), str(attempt.uid)))
    type(attempt).objects.filter(pk=attempt.pk).update(is_lost=True)


def forms_in_templates():
    """Where each POST form is. A form is known by the line of its token."""
    root, found = Path(settings.BASE_DIR, "templates"), set()
    for path in root.rglob("*.html"):
        text = path.read_text()
        for form in re.finditer(r"""<form\b[^>]*method=["']?post.*?</form>""", text, re.I | re.S):
            token = form.start() + form[0].index("{% csrf_token %}")
            found.add(f"{path.relative_to(root)}:{text.count(chr(10), 0, token) + 1}")
    return found


@pytest.fixture(autouse=True)
def _tokens_say_where_they_are(monkeypatch):
    render = CsrfTokenNode.render

    def marked(node, context):
        place = f"{node.origin.template_name}:{node.token.lineno}"
        return render(node, context) + format_html('<i data-place="{}"></i>', place)

    monkeypatch.setattr(CsrfTokenNode, "render", marked)


@contextmanager
def undone(client, spare):
    """Puts the database, the stored files and the browser's cookies back afterwards."""
    files, cookies = Path(default_storage.location), client.cookies.output(header="", sep="\n")
    shutil.copytree(files, spare, copy_function=lambda old, new: Path(new).hardlink_to(old))
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    shutil.rmtree(files)
    shutil.move(spare, files)
    client.cookies.clear()
    for cookie in cookies.splitlines():
        client.cookies.load(cookie)


class Presser:
    def __init__(self, folder):
        self.folder, self.pressed, self.faults = folder, set(), []
        self.tables = set(connection.introspection.table_names()) - set(_UNCOUNTED)

    def changes(self, before):
        return sorted(table for table, rows in self.stored().items() if rows != before[table])

    def stored(self):
        with connection.cursor() as cursor:
            return {
                table: cursor.execute(f'SELECT * FROM "{table}" ORDER BY 1').fetchall()
                for table in self.tables
            }

    def visit(self, page):
        for each in buttons_on(page):
            place = each.form.find(".//i[@data-place]").get("data-place")
            if (key := (place, re.sub(r"\d+", "", each.label))) not in self.pressed:
                self.pressed.add(key)
                with undone(page.client, self.folder / str(len(self.pressed))):
                    self.press(each, f"{each.label} ({place})")

    def press(self, button, name):
        typed, before = typed_into(button), self.stored()
        first = button.press(follow=True, **typed)
        if not (self.changes(before) or button.label.startswith(READS)):
            said = re.findall(r"(?:errorlist|notice (?:bad|error))[^>]*>(.{,150})", first.text)
            self.faults.append(f"{name} did nothing: {said}")
        after = self.stored()
        answers = {"once": first, "twice": button.press(**typed)}
        SentForm.objects.update(at=F("at") - timedelta(hours=1))
        answers["reloaded"] = button.press(**typed)
        if changed := self.changes(after):
            self.faults.append(f"{name}, repeated, changed {changed}")
        if not button.label.startswith(ADDS):
            other_tab = {"csrfmiddlewaretoken": button.client.cookies["csrftoken"].value}
            answers["stale"] = button.press(**typed, **other_tab)
            if typed and not empty_fields(button):  # it edits, so it could undo the change
                answers["stale and untouched"] = button.press(**other_tab)
            if changed := self.changes(after):
                self.faults.append(f"{name}, from a stale page, changed {changed}")
        followed = {url for url, _ in first.redirect_chain}
        for how, answer in answers.items():
            status = answer.status_code
            if (url := answer.get("Location")) and url not in followed:
                followed.add(url)
                status = button.client.get(url, follow=True).status_code
            if status >= 400:
                self.faults.append(f"{name}, {how}, gave {status}")
        if "html" in first["Content-Type"]:
            self.visit(first)


def empty_fields(button):
    shown = dict(button.form.form_values())
    required = button.form.xpath(".//*[@required]")
    return [field for field in required if not (shown.get(field.name) or "").strip()]


def typed_into(button):
    typed = {
        field.name: world.predictions(9) if field.get("type") == "file" else "Word"
        for field in empty_fields(button)
    }
    typed |= next((each for words, each in TYPED.items() if button.label.startswith(words)), {})
    typed |= {box.name: box.get("value") for box in button.form.xpath(_TICKS)}
    return {name: value for name, value in typed.items() if name in button.form.inputs}


def test_every_form_has_one_effect_and_no_error_page(tmp_path, settings):
    settings.STORAGES = settings.STORAGES | {
        "default": settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "files"}}
    }
    (tmp_path / "files").mkdir()
    presser = Presser(tmp_path)
    for client, paths in visits():
        for path in paths:
            page = client.get(path, follow=True)
            assert page.status_code == 200, path
            presser.visit(page)
    unreached = sorted(forms_in_templates() - {place for place, _ in presser.pressed})
    faults = presser.faults + [f"No page showed the form at {place}" for place in unreached]
    assert not faults, "\n".join(faults)
