"""The shapes of the registrations API. `RegistrationForm` checks the content."""

from typing import Any

from rest_framework import serializers

from apps.preregistration.models import PreRegistration
from apps.preregistration.selectors import why_it_does_not_count

_HIDDEN = "Null under embargo or once withdrawn, except to the team."


class FilingSerializer(serializers.Serializer[Any]):
    model_name = serializers.CharField()
    architecture = serializers.CharField()
    training = serializers.CharField()
    model_digest = serializers.CharField(
        required=False, allow_blank=True, help_text="SHA-256 of the ONNX file or the zip of code."
    )
    embargoed = serializers.BooleanField(required=False)
    previous = serializers.UUIDField(
        required=False, allow_null=True, help_text="The version that this amends."
    )
    team = serializers.CharField(
        required=False, allow_blank=True, help_text="Needed if you are in several."
    )


class RegistrationSerializer(serializers.Serializer[PreRegistration]):
    """One version of a pre-registration."""

    id = serializers.UUIDField(source="uid", help_text="Cite it as `pre_registration_id`.")
    team = serializers.CharField(source="team_name")
    release = serializers.IntegerField(source="release.number")
    version = serializers.IntegerField()
    previous = serializers.UUIDField(source="previous.uid", allow_null=True)
    status = serializers.CharField(help_text="`waiting`, `approved`, `returned` or `withdrawn`.")
    counts = serializers.SerializerMethodField(help_text="Whether an attempt may cite it.")
    embargoed = serializers.BooleanField(source="under_embargo")
    content_hash = serializers.CharField()
    model_name = serializers.CharField(allow_null=True, help_text=_HIDDEN)
    architecture = serializers.CharField(allow_null=True, help_text=_HIDDEN)
    training = serializers.CharField(allow_null=True, help_text=_HIDDEN)
    comment = serializers.CharField(
        source="sign_off.comment", allow_null=True, help_text=f"The co-steward's. {_HIDDEN}"
    )
    model_digest = serializers.CharField(allow_blank=True)
    created_at = serializers.DateTimeField()

    def get_counts(self, record: PreRegistration) -> bool:
        return why_it_does_not_count(record) is None

    def to_representation(self, record: PreRegistration) -> dict[str, Any]:
        shown = super().to_representation(record)
        if not self.context["may_read"](record):
            shown |= dict.fromkeys(("model_name", "architecture", "training", "comment"))
        return shown
