"""The shapes of the submissions API. `DetailsForm` and the reader do the checking."""

from typing import Any

from rest_framework import serializers

from apps.leaderboard.models import Attempt, Status


class FileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="Predictions, or an ONNX model where one is asked for.")


class UploadSerializer(FileSerializer):
    note = serializers.CharField(required=False, help_text="What changed. It is public.")
    model_name = serializers.CharField(required=False)
    training_data = serializers.CharField(required=False)
    code_url = serializers.URLField(required=False)
    commit = serializers.CharField(required=False)
    pre_registration_id = serializers.UUIDField(required=False)
    team = serializers.CharField(required=False, help_text="Needed if you are in several.")


class CheckedSerializer(serializers.Serializer[Any]):
    rows = serializers.IntegerField()


class SubmissionSerializer(serializers.Serializer[Attempt]):
    id = serializers.UUIDField(source="uid")
    attempt = serializers.IntegerField(source="number")
    status = serializers.ChoiceField(Status.values)
    reason = serializers.SerializerMethodField()
    detail = serializers.CharField(allow_blank=True)
    score = serializers.FloatField(allow_null=True, help_text="The validation score, rounded.")
    interval = serializers.ListField(
        child=serializers.FloatField(), source="figure.interval", allow_null=True
    )
    kind = serializers.SerializerMethodField()
    looks = serializers.SerializerMethodField(help_text="The team's scored attempts, to this one.")
    promoted = serializers.BooleanField()
    ranking_score = serializers.FloatField(allow_null=True)
    final = serializers.BooleanField(source="is_final")
    note = serializers.CharField(allow_blank=True)
    predictions_hash = serializers.CharField(source="digest")
    created_at = serializers.DateTimeField()

    def get_reason(self, attempt: Attempt) -> str | None:
        return attempt.reason or None

    def get_kind(self, attempt: Attempt) -> str:
        return "validation"

    def get_looks(self, attempt: Attempt) -> int | None:
        if attempt.status != Status.SCORED:
            return None
        own = Attempt.objects.filter(release=attempt.release_id, entrant=attempt.entrant_id)
        return own.filter(status=Status.SCORED, pk__lte=attempt.pk).count()
