import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('audit', '0001_initial'),
        ('benchmarks', '0001_initial'),
        ('leaderboard', '0001_initial'),
        ('submissions', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='CarryOver',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='carried', to='leaderboard.attempt')),
                ('earlier', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='carried_on', to='leaderboard.attempt')),
            ],
        ),
        migrations.CreateModel(
            name='Declaration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('salt', models.BinaryField()),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='declarations', to='benchmarks.benchmark')),
                ('entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('steward', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='declarations', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='FlagRuling',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('operator', 'Operator'), ('steward', 'Co-steward')], max_length=16)),
                ('entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('flag', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='ruling', to='submissions.flag')),
            ],
        ),
        migrations.CreateModel(
            name='Nomination',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('waiting', models.BooleanField(default=True)),
                ('by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='nominations', to=settings.AUTH_USER_MODEL)),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='nominations', to='benchmarks.entrant')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='nominations', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='ReScoringLog',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(choices=[('operator_team', "Operator's team"), ('nominated', 'Nominated'), ('sample', 'Random sample'), ('steward', "Co-steward's own check")], max_length=16)),
                ('requested_at', models.DateTimeField()),
                ('kind', models.CharField(blank=True, choices=[('board', 'Board score'), ('test', 'Test score')], max_length=8)),
                ('shown', models.FloatField(null=True)),
                ('disclosed', models.JSONField(null=True)),
                ('matches', models.BooleanField(null=True)),
                ('fault', models.CharField(blank=True, max_length=16)),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='rescorings', to='benchmarks.entrant')),
                ('entry', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='rescorings', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='Rotation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(choices=[('schedule', 'On schedule'), ('new_rows', 'To bring new rows'), ('bug', 'To fix a bug')], max_length=16)),
                ('opens_at', models.DateTimeField()),
                ('reused_rows', models.PositiveIntegerField(default=0)),
                ('release', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='rotation', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('every_days', models.PositiveIntegerField()),
                ('window_days', models.PositiveIntegerField()),
                ('started_at', models.DateTimeField()),
                ('benchmark', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='schedule', to='benchmarks.benchmark')),
                ('reminded_of', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='benchmarks.release')),
            ],
        ),
    ]
