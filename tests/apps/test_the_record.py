"""Who did what stays as it was, whatever happens to the teams afterwards."""

import re
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client

from apps.accounts import services as accounts
from apps.benchmarks.models import Entrant
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.removal import remove_engineer
from apps.dashboards.operator.merging import merge
from apps.operations.personal.erasure import erase
from apps.preregistration.models import PreRegistration
from apps.scoring.worker import work
from apps.stewardship.rescoring import start_round
from apps.submissions.appeals import file_appeal
from apps.submissions.models import Appeal, Attempt
from emma.errors import BadInput
from tests import world
from tests.apps.leaderboard.reading import PAGE, names, verified, words
from tests.apps.operations.test_personal_data import whole_database
from tests.holdouts import Holdout
from tests.two_factor import two_factor_client

pytestmark = pytest.mark.django_db
# What a page may add about the present. Every other word must stay.
SINCE = re.compile(r"(Since a merge, it counts for|(The|This) team is now called) [^.]*\. ")


class History:
    """Two teams with a past in an open benchmark, a closed one and a hold-out."""

    def __init__(self):
        self.operator, self.steward = world.person(), world.person()
        self.ada, self.bob = world.person("ada", "Ospreys"), world.person("bob", "Foxes")
        self.ospreys, self.foxes = self.ada.teams.get(), self.bob.teams.get()
        accounts.join_team(self.ospreys, cy := world.person("cy"))
        release = world.sealed(operator=self.operator, steward=self.steward)
        for user in (self.ada, self.bob):
            world.approve(world.register(user, release), self.steward)
        self.release, closed = open_release(release), world.opened("closed")
        for user, seed in ((self.bob, 0), (self.bob, 1), (self.ada, 0)):  # the last is flagged
            world.submit(user, self.release, world.predictions(seed))
            world.submit(user, closed, world.predictions(seed + user.pk))
        refused = world.submit(cy, self.release, world.probe(0))
        file_appeal(refused, by=cy, text="A private plea")
        start_round(self.release, self.steward)
        world.close(closed)
        self.holdout = Holdout()
        self.holdout.look(1)
        self.desk, self.lead = two_factor_client(self.steward), world.browser_of(self.holdout.lead)

    def merge(self):
        merge(*(self.entrant(team) for team in (self.ospreys, self.foxes)), self.operator)
        work()

    def entrant(self, team):
        return team.entrants.get(benchmark=self.release.benchmark)

    def pages(self):
        """Each address about past events, with its reader."""
        visitor, closed = Client(), "/benchmarks/closed/releases/1/"
        public = [
            *(f"{PAGE}log/{index}/" for index in range(self.release.benchmark.log.entries.count())),
            *(f"{PAGE}{end}/" for end in ("registrations", "rescoring")),
            *(f"/api/v1{PAGE}{end}/" for end in ("registrations", "rescorings")),
            *(each.get_absolute_url() for each in PreRegistration.objects.all()),
            *(each.get_absolute_url() for each in Attempt.objects.filter(sent_as=None)),
            *(closed + end for end in ("", "embed/", "board.csv", "board.json", "chart.json")),
            *(closed + end for end in ("before-and-after/", "compare/", "?q=ospreys")),
            *(
                f"/benchmarks/closed/teams/{team.uid}/"
                for team in Entrant.objects.filter(benchmark__slug="closed")
            ),
            "/api/v1/benchmarks/closed/leaderboard/",
        ]
        private = [self.holdout.url(name) for name in ("holdout", "holdout_csv")]
        desk = [PAGE + end for end in ("flags/", "desk/appeals/", "desk/registrations/")]
        readers = ((public, visitor), (private, self.lead), (desk, self.desk))
        return {address: reader for addresses, reader in readers for address in addresses}


def read(pages):
    found = {}
    for address, reader in pages.items():
        text = SINCE.sub("", words(reader.get(address)))
        # An entry's proof grows with the log, and a row of an open board may move.
        text = re.sub("Proof that it is in the log.*", "", text)
        found[address] = re.sub(r"It is the team's best ranked .*? to [\d.]+ ", "", text)
    return found


def log_lines(client, slug):
    page = client.get(f"/benchmarks/{slug}/log/").text
    export = client.get(f"/api/v1/benchmarks/{slug}/audit/export/").getvalue().splitlines()
    entries = [line for line in export if b'"event"' in line]
    return {*re.findall(r'<tr id="entry-.*?</tr>', page, re.S), *entries}


def test_merging_removing_and_renaming_change_no_page_or_export_about_the_past(client):
    history = History()
    pages, holdout = history.pages(), history.holdout
    before, logs = read(pages), [log_lines(client, slug) for slug in ("pets", "closed")]
    assert re.search("Attempt 1 by Ospreys.*Other teams Foxes", before[PAGE + "flags/"])

    history.merge()
    accounts.remove_member(history.ospreys.memberships.last(), by=history.ada)
    accounts.rename_team(history.ospreys, "Night Ospreys", by=history.ada)
    accounts.rename_team(history.foxes, "Vixens", by=history.bob)
    accounts.rename_team(holdout.engineer.teams.get(), "Renamed", by=holdout.engineer)
    remove_engineer(holdout.benchmark, holdout.engineer, holdout.lead)

    after = read(pages)
    for address in pages:
        assert after[address] == before[address], address
    for slug, lines in zip(("pets", "closed"), logs, strict=True):
        assert lines < log_lines(client, slug)
        verified(client, slug)
    assert "Vixens merged with Night Ospreys · formerly Foxes" in words(client.get(PAGE))
    log = words(client.get(PAGE + "log/"))
    for sentence in ("“Ospreys” was merged into “Foxes”", "“Ospreys” was renamed “Night Ospreys”"):
        assert sentence in log
    assert "A member left “Ospreys”" in log
    merged = words(client.get(f"{PAGE}teams/{history.entrant(history.ospreys).uid}/"))
    assert merged.count("Sent by Ospreys") == 2
    with pytest.raises(BadInput, match="is or was called"):
        accounts.rename_team(history.foxes, "ospreys", by=history.bob)

    erase(history.ada, anonymise_teams=True)
    erase(Appeal.objects.get().by)
    # A short name would now and then turn up by chance, in a key or a signature.
    for trace in ("ospreys", "'ada'", "private plea"):
        assert trace not in whole_database()
    assert "Ospreys" not in "".join(read(pages).values())
    assert names(client.get(PAGE)) == ["Vixens"]
    verified(client)


def test_an_upgrade_restores_who_did_what_from_the_logs():
    history = History()
    holdout = history.holdout
    leaver = world.person(team="Leavers")
    admit(holdout.benchmark, leaver.teams.get(), leaver)  # as when they accept an invitation
    holdout.look(2, by=leaver)
    leaver.memberships.all().delete()
    invited = world.person(team="Larks")
    world.submit(invited, history.release, world.predictions("larks"))
    history.merge()
    world.submit(history.bob, history.release, world.predictions("after the merge"))
    merge(history.entrant(history.foxes), history.entrant(invited.teams.get()), None)

    def stored():
        attempts = Attempt.objects.exclude(sender=leaver).order_by("pk")
        return (
            list(attempts.values_list("sent_as", "number_before_merge")),
            list(PreRegistration.objects.order_by("pk").values_list("filed_as")),
            list(Appeal.objects.values_list("by", "text")),
        )

    true = stored()
    Attempt.objects.update(sent_as=None, number_before_merge=None)
    PreRegistration.objects.update(filed_as=None)
    Appeal.objects.update(by=None)
    import_module("apps.submissions.migrations.0005_first_teams").read_logs(apps, None)
    assert stored() == true
    assert leaver.attempts.get().team_name == "Leavers"
