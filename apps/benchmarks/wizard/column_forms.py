"""The wizard's second screen: which column is which, and what each is scored by."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from msgspec.structs import replace

from apps.benchmarks.wizard.columns import guess_plan, is_usage
from apps.benchmarks.wizard.keeping import Answers
from apps.benchmarks.wizard.task_form import ColumnField, TaskForm
from emma.formats.plan import LabelPlan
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
            (Track.MODELS, "ONNX models, so that the inputs are never published"),
            (Track.CODE, "Python code, which runs in a sandbox on inputs that are never published"),
        ],
    )


class ColumnsForm(forms.Form):
    id_column = ColumnField("Ids", "Teams see them.", required=True)
    group = ColumnField(
        "Groups", "Rows that belong together, such as one patient’s, stay together."
    )
    environment = ColumnField(
        "Environments", "Such as a site or a language. Each also gets a score of its own."
    )
    time = ColumnField("Time", "Splits by time, with the latest rows in reserve.")
    weight = ColumnField("Row weights", "How much each row counts. Teams do not see them.")
    split = ColumnField(
        "Your own split", "Public or Private, or feedback, ranking or reserve. Teams do not see it."
    )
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
        self._has_usage = any(map(is_usage, answers.columns))
        self._names = names = [column.name for column in answers.columns]
        plan = answers.plan or guess_plan(answers.rows, answers.columns, answers.answer)
        for name, field in self.fields.items():
            if isinstance(field, ColumnField):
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
        # Columns that were chosen together come back together, in the first task.
        first, is_many = plan.tasks[0], plan.plain_mean or len(plan.tasks) > MOST_TASKS
        alike = [t for t in plan.tasks if is_many and replace(t, column=first.column) == first]
        chosen = [alike or [first], *([task] for task in plan.tasks[len(alike) or 1 :])]
        given, places = dict(enumerate(chosen)), range(min(self.spare_columns + 1, MOST_TASKS))
        self.tasks = [
            TaskForm(data, names, i, given.get(i, ()), answers.answer, files) for i in places
        ]

    @property
    def spare_columns(self) -> int:
        """The number of columns besides the ids, one label column and the format's own inputs."""
        return max(sum(not column.is_input for column in self._columns) - 2, 0)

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
        tasks = tuple(plan for task in self.tasks for plan in task.plans())
        uses = [given[name] for name in ("id_column", "group", "environment", "time", "weight")]
        used = {*uses, given["split"], *(task.column for task in tasks)}
        features = tuple(
            name
            for place, name in enumerate(self._names)
            if place in given["features"] or (given["all_features"] and name not in used)
            if name != given["id_column"]  # teams get the ids anyway
        )
        plain_mean = len(tasks) == len(self.tasks[0].plans()) > 1 or None
        plan = LabelPlan(tasks, uses[0], uses[1], uses[2], uses[3], features, uses[4], plain_mean)
        # With no column chosen, a `Usage` that was proposed has been turned down.
        return replace(plan, split=given["split"] or ("" if self._has_usage else None))
