"""The shapes of the submissions API. `AttemptDetailsForm` and the reader do the checking."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.submissions.admission import why_unranked
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import look_numbers
from apps.submissions.waiting import why_pending
from emma.stats.figures import secondary_scores
from emma.values import to_json

_ADMITTED = "False while the team waits for admission: it then has no rank and no test score."
_LATE = "A late attempt gets a validation score on the reserve, and is never ranked."
_READ_AS = "How the file was read: its rows, its columns, and whose probability they give."


class AttemptFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="Predictions, an ONNX model or a zip of code.")
    prediction_column = serializers.CharField(
        required=False, help_text="The column of predictions, if it is not named `prediction`."
    )
    late = serializers.BooleanField(
        required=False, help_text=f"Ask for scoring after close. {_LATE}"
    )
    release = serializers.IntegerField(required=False, help_text="With `late`: an earlier release.")


class UploadSerializer(AttemptFileSerializer):
    note = serializers.CharField(required=False, help_text="What changed. It is public.")
    model_name = serializers.CharField(required=False)
    training_data = serializers.CharField(required=False)
    code_url = serializers.URLField(required=False)
    commit = serializers.CharField(required=False)
    pre_registration_id = serializers.UUIDField(required=False)
    team = serializers.CharField(required=False, help_text="Needed if you are in several.")
    skip_practice = serializers.BooleanField(
        required=False, help_text="Send code without a practice run first."
    )


class CheckedSerializer(serializers.Serializer[Any]):
    rows = serializers.IntegerField()
    read_as = serializers.CharField(allow_blank=True, help_text=_READ_AS)
    output = serializers.CharField(allow_blank=True, help_text="What code printed, in practice.")


class SecondarySerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    score = serializers.FloatField(allow_null=True, help_text="Null if undefined or withheld.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)


class SubmissionSerializer(serializers.Serializer[Attempt]):
    id = serializers.UUIDField(source="uid")
    attempt = serializers.IntegerField(source="number")
    status = serializers.ChoiceField(Status.values)
    reason = serializers.SerializerMethodField()
    detail = serializers.SerializerMethodField(help_text="Why it was refused, or why it waits.")
    score = serializers.FloatField(allow_null=True, help_text="The validation score, rounded.")
    interval = serializers.ListField(
        child=serializers.FloatField(), source="figure.interval", allow_null=True
    )
    also = serializers.SerializerMethodField(help_text="The secondary metrics' validation scores.")
    kind = serializers.SerializerMethodField()
    looks = serializers.IntegerField(
        allow_null=True, read_only=True, help_text="The team's scored attempts, to this one."
    )
    admitted = serializers.BooleanField(source="entrant.is_admitted", help_text=_ADMITTED)
    promoted = serializers.BooleanField()
    ranking_score = serializers.FloatField(allow_null=True)
    final = serializers.BooleanField(source="is_final")
    late = serializers.BooleanField(help_text=_LATE)
    note = serializers.CharField(allow_blank=True)
    read_as = serializers.CharField(allow_blank=True, help_text=_READ_AS)
    predictions_hash = serializers.CharField(source="digest")
    created_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField(help_text="Its permanent page, to cite.")

    @extend_schema_field(SecondarySerializer(many=True))
    def get_also(self, attempt: Attempt) -> Any:
        return to_json(secondary_scores(attempt.figure))

    def get_reason(self, attempt: Attempt) -> str | None:
        return attempt.reason or None

    def get_detail(self, attempt: Attempt) -> str:
        if attempt.status == Status.SCORED:
            return why_unranked(attempt.entrant)
        return why_pending(attempt) if attempt.status == Status.PENDING else attempt.detail

    def get_url(self, attempt: Attempt) -> str:
        return f"{settings.EMMA_URL}{attempt.get_absolute_url()}"

    def get_kind(self, attempt: Attempt) -> str:
        return "validation"


_shape = SubmissionSerializer()  # making one takes longer than describing ten attempts


def described(attempts: Sequence[Attempt]) -> Any:
    looks = look_numbers(attempts)
    return [_shape.to_representation(each) | {"looks": looks.get(each.pk)} for each in attempts]


class AllowanceSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    release = serializers.IntegerField()
    slots_left = serializers.IntegerField(allow_null=True, help_text="Null with no daily cap.")
    next_slot = serializers.DateTimeField(allow_null=True, help_text="When `slots_left` goes up.")
    budget_left = serializers.IntegerField(allow_null=True, help_text="Null with no budget.")
    admitted = serializers.BooleanField(
        allow_null=True, help_text=f"{_ADMITTED} Null until it has entered."
    )
    ranking_looks_left = serializers.IntegerField()
    final_entry = serializers.UUIDField(
        allow_null=True,
        help_text="The submission that stands for the team: its pick or the default.",
    )
