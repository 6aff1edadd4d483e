import django.db.models.deletion
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('audit', '0001_initial'),
        ('benchmarks', '0001_initial'),
        ('preregistration', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
        migrations.CreateModel(
            name='LeaderboardRow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('board', 'Board score'), ('test', 'Test score')], max_length=8)),
                ('attempt_uid', models.CharField(max_length=36)),
                ('score', models.FloatField(null=True)),
                ('disclosed', models.JSONField(null=True)),
                ('ship', models.BooleanField(null=True)),
                ('looks', models.PositiveIntegerField()),
                ('ranking_looks', models.PositiveIntegerField()),
                ('unranked', models.BooleanField()),
                ('sort_key', models.FloatField()),
                ('band', models.PositiveIntegerField(null=True)),
                ('pre_registered', models.BooleanField()),
                ('disputed', models.BooleanField(default=False)),
                ('predictions_hash', models.CharField(max_length=64)),
                ('release_hash', models.CharField(max_length=64)),
                ('scorer_version', models.CharField(max_length=32)),
                ('entry_hash', models.CharField(max_length=64)),
                ('attempt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='rows', to='leaderboard.attempt')),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='rows', to='benchmarks.entrant')),
                ('entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('release', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='rows', to='benchmarks.release')),
            ],
            options={
                'ordering': ['unranked', 'sort_key', 'attempt_id'],
            },
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'entrant', 'number'], name='leaderboard_release_fc6dd9_idx'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'judged_entry'], name='leaderboard_release_00b134_idx'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['release', 'status', 'entrant'], name='leaderboard_release_eecf11_idx'),
        ),
        migrations.AddIndex(
            model_name='leaderboardrow',
            index=models.Index(fields=['release', 'kind', 'unranked', 'sort_key', 'attempt'], name='leaderboard_release_26802c_idx'),
        ),
        migrations.AddIndex(
            model_name='leaderboardrow',
            index=models.Index(fields=['release', 'kind', 'looks', 'id'], name='leaderboard_release_1e4f57_idx'),
        ),
        migrations.AddConstraint(
            model_name='leaderboardrow',
            constraint=models.UniqueConstraint(fields=('release', 'entrant', 'kind'), name='one_row_each'),
        ),
    ]
