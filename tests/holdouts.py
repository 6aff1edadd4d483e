"""A private hold-out with its lead and one engineer."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from apps.benchmarks.services.entrants import admit
from apps.holdouts.services import decide
from apps.holdouts.verdicts import holdout_verdict
from apps.scoring.worker import work
from emma.terms import ShipRule, SplitPlan
from tests import world

SHEET = "Date;Model;Score;Decision\n04.03.2024;Forest;71%;Add features\n14.03.2024;Net;0,74;Keep\n"


class Holdout:
    def __init__(self, slug="churn", *, budget=3, threshold=0.7, pass_or_fail=False, **options):
        whole = budget == 1 or pass_or_fail
        terms = {
            "split": SplitPlan(0, 0, 1) if whole else SplitPlan(0.5, 0, 0.5),
            "ship_rule": ShipRule(threshold),
            "pass_or_fail": pass_or_fail,
        }
        self.lead = world.person()
        options |= {"is_holdout": True, "access": "private", "per_day": None, "budget": budget}
        self._release = world.opened(slug, operator=self.lead, terms=terms, **options)
        self.benchmark = self._release.benchmark
        self.engineer = self.admit(f"{slug} modelling")

    @property
    def release(self):
        return world.fresh(self._release)

    def admit(self, team):
        user = world.person(team=team)
        admit(self.benchmark, user.teams.get(), self.lead)
        return user

    def look(self, seed, accuracy=0.75, *, by=None, **fields):
        file = world.predictions(seed, accuracy)
        return world.submit(by or self.engineer, self._release, file, **fields)

    def decide(self):
        decide(self.release, str(holdout_verdict(self.release).final.uid), self.lead)
        work()

    def preview(self, sheet, **choices):
        browser, url = world.browser_of(self.lead), self.url("holdout_import")
        page = browser.post(url, {"file": SimpleUploadedFile("looks.csv", sheet.encode())})
        if choices:
            chosen = page.context["reading"].data | choices
            page = browser.post(url, {"sheet": page.context["sheet"], **chosen})
        return page

    def own_up(self, sheet=SHEET):
        sent = {"looks": self.preview(sheet).context["packed"]}
        world.browser_of(self.lead).post(self.url("holdout_confirm"), sent)

    def url(self, name="holdout"):
        return reverse(name, args=[self.benchmark.slug, 1])

    def get(self, name="holdout", user=None, **query):
        return world.browser_of(user or self.lead).get(self.url(name), query)

    def verdict(self, user=None):
        path = f"/api/v1/benchmarks/{self.benchmark.slug}/verdict/"
        return world.api(user or self.engineer).get(path).json()
