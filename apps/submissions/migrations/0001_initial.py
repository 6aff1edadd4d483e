import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
        ('leaderboard', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Appeal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('salt', models.BinaryField()),
                ('filed_at', models.DateTimeField()),
                ('decision', models.CharField(choices=[('open', 'Open'), ('upheld', 'Upheld'), ('rejected', 'Rejected')], default='open', max_length=16)),
                ('ruling', models.TextField(blank=True)),
                ('decided_at', models.DateTimeField(null=True)),
                ('attempt', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='appeal', to='leaderboard.attempt')),
                ('steward', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='rulings', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Failure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('judge', 'Judge'), ('rank', 'Rank'), ('compare', 'Compare'), ('close', 'Close'), ('rescore', 'Rescore')], max_length=16)),
                ('error', models.CharField(max_length=200)),
                ('at', models.DateTimeField()),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='failures', to='leaderboard.attempt')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='failures', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='Flag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('kind', models.CharField(max_length=32)),
                ('detail', models.TextField()),
                ('evidence', models.JSONField(default=dict)),
                ('salt', models.BinaryField()),
                ('created_at', models.DateTimeField()),
                ('resolution', models.TextField(blank=True)),
                ('resolved_at', models.DateTimeField(null=True)),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flags', to='leaderboard.attempt')),
                ('others', models.ManyToManyField(related_name='+', to='benchmarks.entrant')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flags', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('judge', 'Judge'), ('rank', 'Rank'), ('compare', 'Compare'), ('close', 'Close'), ('rescore', 'Rescore')], max_length=16)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('available_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('tries', models.PositiveIntegerField(default=0)),
                ('error', models.CharField(blank=True, max_length=200)),
                ('attempt', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='leaderboard.attempt')),
                ('entrant', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='benchmarks.entrant')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='benchmarks.release')),
            ],
        ),
    ]
