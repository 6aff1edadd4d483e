"""Text that a copy of the database does not reveal, such as a plan under embargo."""

from typing import Any

from cryptography.fernet import InvalidToken
from django.db import models, transaction

from apps.audit.keys import cipher

_PURPOSE = "stored text"
_ROWS_AT_ONCE = 100


class EncryptedText(models.TextField[str, str]):
    """A column that is encrypted under the vault key. It cannot be searched or sorted."""

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if isinstance(value, str) and value:
            value = cipher(_PURPOSE).encrypt(value.encode()).decode()
        return super().get_db_prep_save(value, connection)

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        try:
            return value and cipher(_PURPOSE).decrypt(value.encode()).decode()
        except InvalidToken:  # not yet migrated, or changed: the hash in the log tells which
            return value


def store_again(model: Any) -> None:
    """Encrypt a table's text under the newest key."""
    names = [field.name for field in model._meta.fields if isinstance(field, EncryptedText)]
    pks = list(model.objects.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(pks), _ROWS_AT_ONCE):
        rows = model.objects.filter(pk__in=pks[start : start + _ROWS_AT_ONCE]).order_by("pk")
        with transaction.atomic():
            for texts in list(rows.select_for_update().values("pk", *names)):
                pk = texts.pop("pk")
                if any(texts.values()):
                    model.objects.filter(pk=pk).update(**texts)
