"""The wizard's last screen: it shows what would be sealed, and then creates the benchmark."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.http import QueryDict
from django.utils import timezone
from django.utils.text import slugify
from msgspec.structs import replace

from apps.accounts.forms import as_sent
from apps.accounts.models import User
from apps.benchmarks.forms import BenchmarkDetailsForm, DeadlineForm
from apps.benchmarks.kinds import HOLDOUT
from apps.benchmarks.models import Access, Benchmark, Custody, Release, Setup
from apps.benchmarks.services.creation import create_benchmark, draft_benchmark
from apps.benchmarks.services.settings import change_details, change_policy, set_deadline
from apps.benchmarks.services.starting_again import draft_again, seal_again
from apps.benchmarks.uploads import confirmation_field
from apps.benchmarks.wizard.forms import LaunchForm, ShipRuleForm, TermsForm
from apps.benchmarks.wizard.keeping import (
    Answers,
    SetupFile,
    Source,
    answers_of,
    kept,
    release_to_replace,
)
from apps.benchmarks.wizard.presets import PRESETS
from emma.advice import Resolution, advise, resolution
from emma.advice.inputs import with_inputs
from emma.custody.checks import check_release
from emma.custody.custodian import check_source
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.formats.files import read_dataset
from emma.metrics import score_title
from emma.scenes import get_generator
from emma.terms import ShipRule, Terms
from emma.values import to_json


@dataclass(frozen=True)
class Forecast:
    unit: str
    resolution: Resolution | None  # None if the split cannot be drawn
    warnings: list[Problem]


def load(
    setup: Setup, answers: Answers, inputs: bytes | None = None
) -> tuple[Dataset, dict[str, bytes]]:
    """Read the labelled rows and the downloads. `inputs`, if given, replace the stored ones."""
    assert answers.plan is not None
    dataset = read_dataset(kept(setup, SetupFile.LABELS), answers.plan)
    if not answers.inputs_name:
        return dataset, {}
    raw = inputs or kept(setup, SetupFile.INPUTS)
    return with_inputs(dataset, answers.plan, answers.track, answers.inputs_name, raw)


def checked(setup: Setup, answers: Answers, inputs: bytes | None) -> Answers:
    """Refuse choices that would publish labels, and note what the operator must confirm."""
    dataset, downloads = load(setup, answers, inputs)
    check_source(dataset, answers.track)
    findings = check_release(dataset, answers.track, downloads)
    findings.enforce(allow_unchecked=True)
    return replace(answers, unchecked=findings.unchecked)


def fit_to(form: forms.Form, benchmark: Benchmark) -> None:
    """Prefill the first screen to seal a benchmark again, offering only presets of its kind."""
    presets: Any = form.fields["preset"]
    fitting = [key for key, preset in PRESETS.items() if preset.kind is benchmark.kind]
    presets.choices = [choice for choice in presets.choices if choice[0] in fitting]
    form.initial = {"title": benchmark.title, "preset": fitting[0]}


class ConfirmationForm(forms.Form):
    allow_unchecked = confirmation_field(required=True)


class ReviewScreen:
    def __init__(self, setup: Setup, data: QueryDict | None) -> None:
        self.answers = answers = answers_of(setup)
        self.preset = preset = PRESETS[answers.preset]
        self.dataset: Dataset | None = None
        self.downloads: dict[str, bytes] = {}
        if answers.source is Source.FILE:
            self.dataset, self.downloads = load(setup, answers)
        elif answers.source is Source.GENERATOR:
            # Generate similar scenes for the preview, without the secret that will be sealed.
            generator = get_generator(answers.generator)
            self.dataset = generator.held_out(bytes(32), answers.rows, features=False)

        details = {
            "title": answers.title,
            "access": preset.access,
            "required_provenance": preset.required_provenance,
        }
        self.terms = TermsForm(data, answers)
        self.details = BenchmarkDetailsForm(data, initial=details, kind=preset.kind)
        self.deadline = DeadlineForm(data)
        self.launch = LaunchForm(data, initial={"slug": self._free_slug})
        self.old = release_to_replace(setup.user, answers.again)
        if self.old:
            kept_as_is = model_to_dict(self.old.benchmark) | {"title": answers.title}
            self.details.initial = kept_as_is
            self.terms.initial.update(per_day=kept_as_is["per_day"], budget=kept_as_is["budget"])
            self.deadline.initial = DeadlineForm.initial_for(self.old)
            del self.launch.fields["slug"]
        self.confirmation = ConfirmationForm(data) if answers.unchecked else None
        self.rule = None
        if preset.kind.gives_verdict and self.dataset:
            self.rule = ShipRuleForm(data, self.dataset.spec)
        if data is None and answers.typed:
            self._fill_in(answers.typed)

    def _fields(self) -> list[forms.BoundField]:
        """Return every field but the confirmation, which must be ticked again if columns change."""
        parts = (self.terms, self.details, self.deadline, self.launch, self.rule)
        return [field for form in parts if form is not None for field in form]

    def typed(self) -> dict[str, list[str]]:
        return {field.html_name: as_sent(field.value()) for field in self._fields()}

    def _fill_in(self, typed: dict[str, list[str]]) -> None:
        data = QueryDict(mutable=True)
        for name, shown in self.typed().items():
            data.setlist(name, typed.get(name, shown))
        for field in self._fields():
            field.form.data, field.form.is_bound = data, True

    @property
    def inputs(self) -> list[str]:
        features = self.dataset.features if self.dataset else None
        return [] if features is None else features.columns

    def is_valid(self) -> bool:
        parts = (self.terms, self.details, self.deadline, self.launch, self.rule, self.confirmation)
        return all(form.is_valid() for form in parts if form is not None)

    def forecast(self) -> Forecast | None:
        if self.dataset is None or self.terms.errors:
            return None
        spec, split = self.dataset.spec, self.terms.split()
        try:
            found = resolution(spec, self.dataset.labels, split, self.terms.policy())
        except BadInput as error:
            return Forecast(score_title(spec), None, list(error.problems))
        return Forecast(score_title(spec), found, advise(self.dataset, split))

    def create(self, operator: User) -> Release:
        answers, policy, deadline = self.answers, self.terms.policy(), self.deadline.deadline
        if self.old:
            return self._seal_again(self.old, operator)
        details = {"access": self.preset.access, **self.details.cleaned_data}
        benchmark = Benchmark(
            slug=self.launch.address(details["access"]),
            is_holdout=self.preset.kind is HOLDOUT,
            per_day=policy.per_day,
            budget=policy.budget,
            label_plan=to_json(answers.plan),
            **details,
        )
        if self.dataset is None:
            return draft_benchmark(benchmark, Custody.STEWARD, operator=operator, deadline=deadline)
        return create_benchmark(
            benchmark,
            *self._to_seal(self.dataset),
            operator=operator,
            deadline=deadline,
            downloads=self.downloads,
            allow_unchecked=self.confirmation is not None,  # it is valid only if ticked
        )

    def _to_seal(self, dataset: Dataset) -> tuple[Dataset | Generated, Terms]:
        answers = self.answers
        rule = ShipRule(**self.rule.cleaned_data) if self.rule else None
        source = Generated(answers.generator, answers.rows) if answers.generator else dataset
        return source, self.terms.terms(dataset.spec, rule)

    def _seal_again(self, old: Release, operator: User) -> Release:
        if (deadline := self.deadline.deadline) and deadline.at <= timezone.now():
            raise BadInput("That deadline has passed already. Choose a later one.")
        if self.dataset is None:
            new = draft_again(old, Custody.STEWARD, operator)
        else:
            new = seal_again(
                old,
                *self._to_seal(self.dataset),
                label_plan=to_json(self.answers.plan),
                downloads=self.downloads,
                allow_unchecked=self.confirmation is not None,
                by=operator,
            )
        policy = self.terms.policy()
        change_details(new.benchmark, self.details.cleaned_data, operator)
        change_policy(new.benchmark, policy.per_day, policy.budget, operator)
        return set_deadline(new, deadline, operator)

    def _free_slug(self) -> str:
        stem = slugify(self.answers.title)[:40].strip("-_") or "benchmark"
        if self.preset.access == Access.PRIVATE:
            return stem
        slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(slug for slug in slugs if not Benchmark.objects.filter(slug__iexact=slug))
