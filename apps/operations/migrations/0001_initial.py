from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over the table that emma_site made."""

    dependencies = [("emma_site", "0002_move_key_fingerprint")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="KeyFingerprint",
                    fields=[
                        (
                            "setting",
                            models.CharField(max_length=50, primary_key=True, serialize=False),
                        ),
                        ("digest", models.CharField(max_length=64)),
                    ],
                    options={"db_table": "emma_site_keyfingerprint"},
                ),
            ]
        ),
    ]
