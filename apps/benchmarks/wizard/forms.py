"""The forms of the wizard's first and last screens."""

import re
import secrets
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.html import format_html

from apps.benchmarks.forms import MOST_ATTEMPTS, PolicyForm, RecipientField
from apps.benchmarks.models import Access
from apps.benchmarks.uploads import references_field
from apps.benchmarks.wizard.column_forms import track_field
from apps.benchmarks.wizard.keeping import Answers, Source
from apps.benchmarks.wizard.presets import PRESETS
from emma.answers import TYPES
from emma.custody.custodian import MAX_GENERATED_ROWS
from emma.errors import BadInput
from emma.metrics import higher_is_better, score_bounds, score_title
from emma.scenes import generator_names
from emma.spec import Spec
from emma.terms import (
    LEAST_RUN_MIB,
    MOST_RUN_MIB,
    MOST_RUN_SECONDS,
    CodeTerms,
    Policy,
    ShipRule,
    SplitPlan,
    Terms,
    Track,
)

_SOURCES = {
    Source.FILE: ("A labelled file", "Its labels are kept encrypted on this server."),
    Source.GENERATOR: (
        "A generator",
        "A program makes the rows from a secret, so no file holds the labels.",
    ),
    Source.STEWARD: ("A co-steward", "They seal it on their own machine. No label comes here."),
}


def _card(title: str, summary: str) -> str:
    return format_html("<strong>{}</strong> <small>{}</small>", title, summary)


def _answer_types() -> list[tuple[str, str]]:
    listed = [(kind.name, f"{kind.title[0].upper()}{kind.title[1:]}") for kind in TYPES]
    return [("", "Not sure, or a mixture: choose for each column of a table"), *listed]


class StartForm(forms.Form):
    title = forms.CharField(max_length=120)
    preset = forms.ChoiceField(
        label="What it is for",
        choices=[(name, _card(each.title, each.summary)) for name, each in PRESETS.items()],
        initial="challenge",
        widget=forms.RadioSelect,
    )
    source = forms.TypedChoiceField(
        label="The held-out set comes from",
        coerce=Source,
        choices=[(source, _card(*words)) for source, words in _SOURCES.items()],
        initial=Source.FILE,
        widget=forms.RadioSelect,
    )
    answer = forms.ChoiceField(
        label="What an answer looks like",
        choices=_answer_types,
        required=False,
        help_text="This decides which files are read, and which metrics are offered.",
    )
    labels = forms.FileField(
        label="Labelled file",
        required=False,
        help_text="One row for each case, with an id and a label: CSV, JSON, Parquet or xlsx. Or "
        "your field’s own file, once you "
        "have said what an answer looks like: CoNLL, TREC qrels, COCO JSON, SQuAD JSON, or text "
        "with one item a line.",
    )
    references = references_field()
    generator = forms.ChoiceField(choices=lambda: [(name, name) for name in generator_names()])
    rows = forms.IntegerField(initial=8000, min_value=100, max_value=MAX_GENERATED_ROWS)
    track = track_field()

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("source") is Source.FILE and given.get("labels", True) is None:
            raise ValidationError({"labels": "Choose the labelled file."})
        if given.get("source") is Source.STEWARD and given.get("preset") == "holdout":
            raise ValidationError(
                "A private hold-out is sealed here, with its ship-or-stop rule. Choose a labelled "
                "file or a generator."
            )


def _share(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=0, max_value=99, help_text=help_text)


class TermsForm(PolicyForm):
    """The settings that decide how small a difference between teams the board can show."""

    feedback = _share("Feedback, %", "These rows score every attempt.")
    ranking = _share(
        "Ranking, %", "These rows decide the board. The rest, the reserve, is kept for the close."
    )
    gap = forms.FloatField(
        min_value=0, initial=0, help_text="Between the parts: days, or the time column’s own unit."
    )
    ranking_looks = forms.IntegerField(
        min_value=1,
        max_value=MOST_ATTEMPTS,
        help_text="How many attempts a team may put on the board.",
    )
    pass_or_fail = forms.BooleanField(
        label="Pass or fail: never show a score, only the verdict", required=False
    )
    shares_entries = forms.BooleanField(
        label="After close, I get each final entry’s file. Teams are told so.", required=False
    )
    run_seconds = forms.IntegerField(
        label="Seconds for a run",
        min_value=1,
        max_value=MOST_RUN_SECONDS,
        help_text="Of processor time, for the feedback and ranking rows.",
    )
    run_memory = forms.IntegerField(
        label="Memory for a run, MiB", min_value=LEAST_RUN_MIB, max_value=MOST_RUN_MIB
    )

    field_order = ["feedback", "ranking", "gap", "ranking_looks"]

    def __init__(self, data: QueryDict | None, answers: Answers) -> None:
        preset = PRESETS[answers.preset]
        policy, split = preset.policy, preset.split
        initial = {
            "feedback": round(100 * split.feedback),
            "ranking": round(100 * split.ranking),
            "ranking_looks": policy.ranking_looks,
            "per_day": policy.per_day,
            "budget": policy.budget,
            "run_seconds": CodeTerms().seconds,
            "run_memory": CodeTerms().memory_mib,
        }
        super().__init__(data, initial=initial)
        self._answers, self._kind = answers, preset.kind
        self._by_time = bool(answers.plan and answers.plan.time)
        unasked = set() if preset.kind.gives_verdict else {"pass_or_fail"}
        if not preset.kind.has_board:
            unasked |= {"ranking", "ranking_looks", "per_day", "shares_entries"}
        if answers.track is not Track.CODE:
            unasked |= {"run_seconds", "run_memory"}
        if not self._by_time:
            unasked.add("gap")
        if answers.source is Source.STEWARD:
            unasked |= {"feedback", "ranking", "ranking_looks", "shares_entries"}
        for name in unasked:
            del self.fields[name]
        if preset.kind.gives_verdict:
            self.fields["feedback"].help_text = "Answers each look. The rest gives the verdict."
            self.fields["budget"].required = True
            self.fields["budget"].help_text = (
                "Looks in all, shared by everyone. With one, every row is in reserve and the "
                "verdict follows at once."
            )

    def clean(self) -> None:
        if self.cleaned_data.get("feedback", 0) + self.cleaned_data.get("ranking", 0) >= 100:
            raise ValidationError("Leave some rows for the reserve: the shares are 100% or more.")

    def policy(self) -> Policy:
        given = self._given()
        return Policy(given["per_day"], given["budget"], given["ranking_looks"])

    def split(self) -> SplitPlan:
        given = self._given()
        if self._kind.gives_verdict and (given["budget"] == 1 or given["pass_or_fail"]):
            return SplitPlan(0, 0, 1)
        feedback, ranking = given["feedback"], given["ranking"]
        shares = (feedback / 100, ranking / 100, (100 - feedback - ranking) / 100)
        return SplitPlan(*shares, self._by_time, given["gap"])

    def terms(self, spec: Spec, rule: ShipRule | None) -> Terms:
        looks, only_verdict = self.policy().ranking_looks, self._given()["pass_or_fail"]
        given, track = self._given(), self._answers.track
        code = CodeTerms(given["run_seconds"], given["run_memory"]) if track is Track.CODE else None
        shared = given.get("shares_entries", False)
        return Terms(spec, self.split(), looks, track, rule, only_verdict, code, shared)

    def _given(self) -> dict[str, Any]:
        answered = self.cleaned_data if self.is_bound else {}
        return {"gap": 0.0, "pass_or_fail": False, **self.initial, **answered}


class ShipRuleForm(forms.Form):
    threshold = forms.FloatField(label="Ship if the test score is at least as good as")
    whole_interval = forms.BooleanField(
        label="The whole 95% interval must be that good", required=False
    )

    def __init__(self, data: QueryDict | None, spec: Spec) -> None:
        super().__init__(data)
        direction = "Higher" if higher_is_better(spec) else "Lower"
        self.fields["threshold"].help_text = f"{score_title(spec)}. {direction} is better."
        self._bounds = score_bounds(spec)

    def clean_threshold(self) -> float:
        threshold: float = self.cleaned_data["threshold"]
        low, high = self._bounds
        if threshold < low:
            raise ValidationError(f"This score is never below {low:g}.")
        if threshold > high:
            raise ValidationError(f"This score is never above {high:g}. For 90%, write 0.9.")
        return threshold


class LaunchForm(forms.Form):
    slug = forms.SlugField(
        label="Address",
        max_length=50,
        help_text="Its name in links and commands. It cannot change. A private benchmark’s gets a "
        "random ending.",
    )
    steward = RecipientField(
        "Co-steward",
        "A username or an email address, to invite. They check your work independently, and "
        "rule on appeals. You can also invite one later.",
    )

    def address(self, access: str) -> str:
        """Return the slug. A private one gets a random ending, so no name clash reveals it."""
        chosen: str = self.cleaned_data["slug"]
        if access == Access.PRIVATE:
            return f"{chosen[:38]}--{secrets.token_hex(5)}"
        if re.search(r"--[0-9a-f]{10}$", chosen, re.IGNORECASE):
            raise BadInput("Addresses that end like this one are kept for private benchmarks.")
        return chosen
