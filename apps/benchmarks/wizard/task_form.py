"""One task on the wizard's second screen: its column, its metric, and what that metric needs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.text import Truncator
from msgspec.structs import replace

from emma.answers import TYPES, metric_for, metrics_for, options_of, secondary_metric, type_named
from emma.errors import BadInput
from emma.formats.plan import TaskPlan, names_in
from emma.metrics.base import Metric
from emma.metrics.scorer import MOST_BYTES, Uploaded, read_scorer
from emma.spec import SCORER, Declared, Scorer


class ColumnField(forms.TypedChoiceField):
    """A choice among the file's columns. It posts positions, since a browser may alter names."""

    def __init__(self, label: str, help_text: str = "", *, required: bool = False) -> None:
        super().__init__(label=label, help_text=help_text, required=required, empty_value=None)

    def offer(self, names: Sequence[str], chosen: str | None) -> None:
        blank = "Choose a column" if self.required else "None"
        self.choices = (
            _listed(names) if self.required and chosen else [("", blank), *_listed(names)]
        )
        self.coerce = lambda position: names[int(position)]
        self.initial = None if chosen is None else names.index(chosen)


class TaskForm(forms.Form):
    column = ColumnField("Labels")
    metric = forms.ChoiceField()
    scorer = forms.FileField(
        required=False,
        help_text="One Python file with a function score(labels, predictions), which sets "
        "score.answer and score.higher_is_better. It is tried on made-up labels when you continue, "
        "and teams can download it.",
        widget=forms.FileInput({"accept": ".py"}),
    )
    parameter = forms.CharField(
        label="Another number for the metric",
        required=False,
        max_length=200,
        help_text="Its cut-off, β or quantile, in place of the one above. Several quantiles take "
        "commas.",
    )
    classes = forms.CharField(
        required=False,
        max_length=50_000,
        help_text="With commas between them: the positive one last, or a scale from low to high. "
        "Empty to take them from the file.",
    )
    open_answers = forms.BooleanField(
        label="Accept any answer, and count an unknown one as wrong", required=False
    )
    weight = forms.FloatField(initial=1, min_value=0)

    def __init__(
        self,
        data: QueryDict | None,
        names: Sequence[str],
        place: int,
        tasks: Sequence[TaskPlan],
        answer: str,
        files: MultiValueDict[str, Any] | None = None,
    ) -> None:
        """Prefill the form from `tasks`, earlier choices that differ only in their column.

        `answer` names the answer type whose metrics are offered. If it is empty, all are.
        """
        super().__init__(data, files, prefix=f"task{place}")
        self._scorer = tasks[0].scorer if tasks else None
        if self._scorer:
            self.fields["scorer"].label = "Another scorer, in place of the one that you gave"
        kinds = [type_named(answer)] if answer else TYPES
        self._offered: dict[str, Metric] = {}
        groups: dict[str, list[tuple[str, str]]] = {}
        for metric in (m for kind in kinds for m in _metrics(kind.name, with_scorer=place == 0)):
            key = f"{metric.kind}:{metric.name}" if metric.name in self._offered else metric.name
            self._offered[key] = metric
            title = f"Teams predict {type_named(metric.kind).title}"
            groups.setdefault(title, []).append((key, metric.title))
        self.fields["metric"] = forms.ChoiceField(choices=list(groups.items()))
        column = self.fields["column"]
        assert isinstance(column, ColumnField)
        column.required = place == 0
        column.offer(names, tasks[0].column if tasks else None)
        self._add_fields_of_metrics()
        if place == 0:
            self._add_fields_of_first_task(names)
        if tasks:
            self._fill_in(tasks[0])
            self.initial["more_columns"] = [names.index(task.column) for task in tasks[1:]]

    def _add_fields_of_metrics(self) -> None:
        offered = self._offered.values()
        self._options = {n: o for metric in offered for n, o in options_of(metric).items()}
        self._applies: dict[str, Callable[[Metric], bool]] = {
            "scorer": lambda metric: metric.name == SCORER,
            "parameter": lambda metric: "@" in metric.name,
            "classes": lambda metric: type_named(metric.kind).takes_classes,
            "open_answers": lambda metric: (
                type_named(metric.kind).may_be_open and metric.scores_unknown
            ),
        }
        for name, option in self._options.items():
            listed = [(value, f"{value}: {meaning}") for value, meaning in option.choices.items()]
            choices = [("", "The default for these labels"), *listed]
            self.fields[name] = forms.ChoiceField(
                label=option.label, choices=choices, required=False
            )
            self._applies[name] = partial(_has_option, name)

    def _add_fields_of_first_task(self, names: Sequence[str]) -> None:
        offered = list(self._offered.values())
        implied = {type_named(metric.kind).implies for metric in offered} - {""}
        others = {m.name: m for m in (*offered, *(m for k in implied for m in metrics_for(k)))}
        others.pop(SCORER, None)
        fitting = {
            name: " ".join(
                key
                for key, metric in self._offered.items()
                if metric.name != name and secondary_metric(metric, name)
            )
            for name in others
        }
        if choices := [(name, other.title) for name, other in others.items() if fitting[name]]:
            self.fields["also"] = forms.MultipleChoiceField(
                label="Show these too. They do not rank the teams.",
                choices=choices,
                required=False,
                widget=_ForSomeMetrics(fitting),
            )
        if len(names) > 2:
            self.fields["more_columns"] = forms.TypedMultipleChoiceField(
                label="Score these in the same way",
                choices=_listed(names),
                coerce=lambda position: names[int(position)],
                required=False,
                help_text="The score is the mean over all of them, on the metric’s own scale. Hold "
                "Shift to choose a run of columns.",
                widget=forms.SelectMultiple({"size": min(len(names), 10)}),
            )

    def _fill_in(self, task: TaskPlan) -> None:
        family, _, parameter = task.metric.partition("@")
        kind = metric_for(task.metric, task.answer, task.scorer).kind
        alike = {
            metric.name: key
            for key, metric in reversed(self._offered.items())
            if metric.kind == kind and metric.name.partition("@")[0] == family
        }
        self.initial = {
            "metric": alike.get(task.metric) or next(k for n, k in alike.items() if "@" in n),
            "parameter": "" if task.metric in alike else parameter,
            "classes": ", ".join(map(_quoted, task.classes)),
            "weight": task.weight,
            "open_answers": task.open_answers,
            "also": task.also,
            **dict(task.options),
        }

    def for_some_metrics(self) -> list[tuple[forms.BoundField, str]]:
        """Each field that only some metrics need, and those metrics, for the page's script."""
        needed = {
            name: " ".join(key for key, metric in self._offered.items() if applies(metric))
            for name, applies in self._applies.items()
        }
        return [(self[name], metrics) for name, metrics in needed.items() if metrics]

    def clean_scorer(self) -> Scorer | None:
        metric, file = (
            self._offered.get(self.cleaned_data.get("metric", "")),
            self.cleaned_data["scorer"],
        )
        if not (metric and metric.name == SCORER):
            if file:
                raise forms.ValidationError(
                    "To use this file, choose your own scorer as the metric."
                )
            return None
        if not (file or self._scorer):
            raise forms.ValidationError("Choose the scorer’s file.")
        try:
            return read_scorer(file.read(MOST_BYTES + 1)) if file else self._scorer
        except BadInput as error:
            raise forms.ValidationError([str(problem) for problem in error.problems]) from None

    def plans(self) -> list[TaskPlan]:
        given = self.cleaned_data
        if not given["column"]:
            return []
        metric = self._offered[given["metric"]]
        name = metric.name
        if given["parameter"]:
            name = f"{name.partition('@')[0]}@{given['parameter']}"
        first = TaskPlan(
            given["column"],
            name,
            names_in(given["classes"]),
            given["open_answers"],
            given["weight"],
            tuple((option, given[option]) for option in self._options if given[option]),
            metric.kind,
            tuple(given.get("also", ())),
            given["scorer"],
        )
        columns = dict.fromkeys([given["column"], *given.get("more_columns", ())])
        return [replace(first, column=column) for column in columns]


class _ForSomeMetrics(forms.CheckboxSelectMultiple):
    """Checkboxes for secondary metrics, each tagged with the main metrics that it can go with."""

    def __init__(self, fitting: dict[str, str]) -> None:
        super().__init__()
        self._fitting = fitting

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-metrics"] = self._fitting[value]
        return option


def _metrics(answer: str, *, with_scorer: bool) -> list[Metric]:
    to_come = Scorer("", Declared(answer, True, "Your own scorer"))
    return metrics_for(answer) + [Uploaded(to_come)] * with_scorer


def _has_option(name: str, metric: Metric) -> bool:
    return name in options_of(metric)


def _listed(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(str(place), Truncator(name).chars(60)) for place, name in enumerate(names)]


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""')) if {",", '"'} & set(name) else name
