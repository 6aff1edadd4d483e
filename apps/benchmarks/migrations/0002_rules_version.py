from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('benchmarks', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='release',
            name='rules_version',
            field=models.PositiveSmallIntegerField(default=1),
        ),
    ]
