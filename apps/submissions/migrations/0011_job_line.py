from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("submissions", "0010_superseded_flags")]

    operations = [
        migrations.AddIndex("job", models.Index(fields=["available_at", "id"], name="job_line")),
    ]
