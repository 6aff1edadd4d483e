"""Attempt moves to the submissions app. Its table is renamed already, so this runs no SQL."""

import django.db.models.deletion
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('audit', '0002_append_only'),
        ('benchmarks', '0001_initial'),
        ('leaderboard', '0002_rename_attempt_table'),
        ('preregistration', '0001_initial'),
        ('submissions', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    state_operations = [
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('number', models.PositiveIntegerField()),
                ('created_at', models.DateTimeField()),
                ('spent_at', models.DateTimeField(null=True)),
                ('note', models.TextField(blank=True)),
                ('model_name', models.CharField(blank=True, max_length=200)),
                ('training_data', models.TextField(blank=True)),
                ('code_url', models.URLField(blank=True, max_length=500)),
                ('commit', models.CharField(blank=True, max_length=64)),
                ('digest', models.CharField(max_length=64)),
                ('salt', models.BinaryField()),
                ('fingerprint', models.CharField(max_length=64)),
                ('sketch', models.BinaryField(default=b'')),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('scored', 'Scored'), ('refused', 'Refused'), ('failed', 'Failed')], default='pending', max_length=16)),
                ('reason', models.CharField(blank=True, max_length=32)),
                ('detail', models.TextField(blank=True)),
                ('score', models.FloatField(null=True)),
                ('disclosed', models.JSONField(null=True)),
                ('scorer_version', models.CharField(blank=True, max_length=32)),
                ('appeal_upheld', models.BooleanField(default=False)),
                ('promoted', models.BooleanField(default=False)),
                ('ranking_score', models.FloatField(null=True)),
                ('is_final', models.BooleanField(default=False)),
                ('accepted_entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='benchmarks.entrant')),
                ('judged_entry', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('ranked_entry', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('registration', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='preregistration.preregistration')),
                ('release', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='benchmarks.release')),
                ('sender', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='attempts', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AlterField(
            model_name='appeal',
            name='attempt',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='appeal', to='submissions.attempt'),
        ),
        migrations.AlterField(
            model_name='failure',
            name='attempt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='failures', to='submissions.attempt'),
        ),
        migrations.AlterField(
            model_name='flag',
            name='attempt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flags', to='submissions.attempt'),
        ),
        migrations.AlterField(
            model_name='job',
            name='attempt',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='submissions.attempt'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'entrant', 'number'], name='submissions_release_c3ba95_idx'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'judged_entry'], name='submissions_release_00f77f_idx'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'status', 'entrant'], name='submissions_release_06315c_idx'),
        ),
    ]

    operations = [migrations.SeparateDatabaseAndState(state_operations=state_operations)]
