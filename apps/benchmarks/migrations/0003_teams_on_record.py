from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('benchmarks', '0002_rules_version'),
    ]

    operations = [
        migrations.AddField(
            model_name='entrant',
            name='former_names',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='seat',
            name='removed',
            field=models.BooleanField(default=False),
        ),
    ]
