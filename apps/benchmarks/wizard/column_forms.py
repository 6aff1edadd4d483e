"""The wizard's second screen. It names columns by position, since a browser may alter names."""

import csv
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.text import Truncator

from apps.benchmarks.wizard.columns import guess_plan
from apps.benchmarks.wizard.keeping import Answers
from emma.answers import TYPES, all_options
from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics import get_metric, metric_names
from emma.terms import Track

MOST_TASKS = 8
LISTED_COLUMNS = 200


def track_field() -> forms.TypedChoiceField:
    return forms.TypedChoiceField(
        label="Teams send",
        coerce=Track,
        initial=Track.PREDICTIONS,
        widget=forms.RadioSelect,
        choices=[
            (Track.PREDICTIONS, "Predictions, for inputs that you publish"),
            (Track.MODELS, "ONNX models, so that the inputs never leave custody"),
            (Track.CODE, "Python code, which runs in a sandbox on inputs that stay in custody"),
        ],
    )


def _metrics() -> list[tuple[str, list[tuple[str, str]]]]:
    metrics = [get_metric(name) for name in metric_names()]
    return [
        (f"Teams predict {t.title}", [(m.name, m.title) for m in metrics if m.kind == t.name])
        for t in TYPES
    ]


class _ColumnField(forms.TypedChoiceField):
    def __init__(self, label: str, help_text: str = "", *, required: bool = False) -> None:
        super().__init__(label=label, help_text=help_text, required=required, empty_value=None)

    def offer(self, names: Sequence[str], chosen: str | None) -> None:
        listed = [(str(i), Truncator(name).chars(60)) for i, name in enumerate(names)]
        blank = "Choose a column" if self.required else "None"
        self.choices = listed if self.required and chosen else [("", blank), *listed]
        self.coerce = lambda position: names[int(position)]
        self.initial = None if chosen is None else names.index(chosen)


class TaskForm(forms.Form):
    column = _ColumnField("Labels")
    metric = forms.ChoiceField(choices=_metrics)
    classes = forms.CharField(
        required=False,
        max_length=50_000,
        help_text="With commas between them, and the positive one last. Empty to take them from "
        "the file.",
    )
    weight = forms.FloatField(initial=1, min_value=0, help_text="Among several tasks.")
    open_answers = forms.BooleanField(
        label="Accept any answer, and count an unknown one as wrong", required=False
    )

    def __init__(
        self, data: QueryDict | None, names: Sequence[str], place: int, task: TaskPlan | None
    ) -> None:
        super().__init__(data, prefix=f"task{place}")
        column = self.fields["column"]
        assert isinstance(column, _ColumnField)
        column.required = place == 0
        column.offer(names, task.column if task else None)
        for option in all_options():
            listed = [(value, f"{value}: {meaning}") for value, meaning in option.choices.items()]
            choices = [("", "The default for these labels"), *listed]
            self.fields[option.name] = forms.ChoiceField(
                label=option.label, choices=choices, required=False
            )
        if task:
            classes = ", ".join(map(_quoted, task.classes))
            self.initial = {"metric": task.metric, "classes": classes, "weight": task.weight}
            self.initial["open_answers"] = task.open_answers
            self.initial.update(task.options)

    def options(self) -> list[forms.BoundField]:
        return [self[option.name] for option in all_options()]

    def has_options(self) -> bool:
        return any(field.value() for field in self.options())

    def plan(self) -> TaskPlan:
        given = self.cleaned_data
        line = " ".join(given["classes"].splitlines())
        classes = tuple(next(csv.reader([line], skipinitialspace=True))) if line else ()
        options = tuple((o.name, given[o.name]) for o in all_options() if given[o.name])
        return TaskPlan(
            given["column"],
            given["metric"],
            classes,
            given["open_answers"],
            given["weight"],
            options,
        )


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""')) if {",", '"'} & set(name) else name


class ColumnsForm(forms.Form):
    id_column = _ColumnField("Ids", "Teams see them.", required=True)
    group = _ColumnField(
        "Groups", "Rows that belong together, such as one patient’s, stay together."
    )
    environment = _ColumnField("Environments", "Each of its values is scored apart.")
    time = _ColumnField("Time", "Splits by time, with the latest rows in reserve.")
    features = forms.TypedMultipleChoiceField(coerce=int, required=False)
    all_features = forms.BooleanField(
        label="Every column with no other use is an input", required=False
    )
    inputs = forms.FileField(
        label="Or a file of inputs",
        required=False,
        help_text="A table with the same ids goes out in a secret order. Any other file, such as "
        "a zip of images, goes out as it is. If teams send code, only their code sees either.",
    )
    drop_inputs = forms.BooleanField(required=False)
    track = track_field()

    def __init__(
        self, data: QueryDict | None, files: MultiValueDict[str, Any] | None, answers: Answers
    ) -> None:
        super().__init__(data, files, initial={"track": answers.track})
        self._columns = answers.columns
        self._names = names = [column.name for column in answers.columns]
        plan = answers.plan or guess_plan(answers.rows, answers.columns)
        for name, field in self.fields.items():
            if isinstance(field, _ColumnField):
                field.offer(names, getattr(plan, name))
            elif isinstance(field, forms.TypedMultipleChoiceField):
                field.choices = list(enumerate(names))
        ticked = [names.index(name) for name in plan.features]
        self.initial["features"] = ticked
        self.initial["all_features"] = max(ticked, default=0) >= LISTED_COLUMNS
        if answers.inputs_name:
            self.fields["drop_inputs"].label = f"Leave out {answers.inputs_name}"
        else:
            del self.fields["drop_inputs"]
        given = dict(enumerate(plan.tasks))
        places = range(min(len(names) - 1, MOST_TASKS))
        self.tasks = [TaskForm(data, names, place, given.get(place)) for place in places]

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(task.is_valid() for task in self.tasks)])

    def preview(self) -> list[tuple[int, Any, bool]]:
        """Each column's position, its description, and whether it is ticked as an input."""
        ticked = set(map(str, self["features"].value() or ()))
        return [(i, c, str(i) in ticked) for i, c in enumerate(self._columns[:LISTED_COLUMNS])]

    def has_more_tasks(self) -> bool:
        return any(
            task["column"].value() not in (None, "") or task.errors for task in self.tasks[1:]
        )

    def plan(self) -> LabelPlan:
        given = self.cleaned_data
        tasks = tuple(task.plan() for task in self.tasks if task.cleaned_data["column"])
        uses = [given[name] for name in ("id_column", "group", "environment", "time")]
        used = {*uses, *(task.column for task in tasks)}
        features = tuple(
            name
            for place, name in enumerate(self._names)
            if place in given["features"] or (given["all_features"] and name not in used)
            if name != given["id_column"]  # teams get the ids anyway
        )
        return LabelPlan(tasks, uses[0], uses[1], uses[2], uses[3], features)
