from django.db import migrations


class Migration(migrations.Migration):
    """The model moves to the operations app. Its table stays as it is."""

    dependencies = [("emma_site", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel(name="KeyFingerprint")]
        ),
    ]
