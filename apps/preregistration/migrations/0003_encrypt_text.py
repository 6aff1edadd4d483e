from typing import Any

from django.db import migrations

from apps.audit.encrypted import EncryptedText, store_again


def encrypt(apps: Any, editor: Any) -> None:
    store_again(apps.get_model("preregistration", "PreRegistration"))
    store_again(apps.get_model("preregistration", "SignOff"))


class Migration(migrations.Migration):
    dependencies = [("preregistration", "0002_teams_on_record")]

    operations = [
        migrations.AlterField("preregistration", "model_name", EncryptedText()),
        migrations.AlterField("preregistration", "architecture", EncryptedText()),
        migrations.AlterField("preregistration", "training", EncryptedText()),
        migrations.AlterField("signoff", "comment", EncryptedText(blank=True)),
        migrations.RunPython(encrypt),
    ]
