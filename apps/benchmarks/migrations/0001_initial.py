import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('audit', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Benchmark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(unique=True)),
                ('title', models.CharField(max_length=120)),
                ('description', models.TextField(blank=True)),
                ('rules', models.TextField(blank=True)),
                ('access', models.CharField(choices=[('public', 'Public: anyone reads the board, and any team may enter'), ('invite', 'Invite-only: anyone reads the board, and the operator admits teams'), ('private', 'Private: only admitted teams know that it exists')], default='public', max_length=16)),
                ('is_holdout', models.BooleanField(default=False)),
                ('per_day', models.PositiveIntegerField(blank=True, null=True)),
                ('budget', models.PositiveIntegerField(blank=True, null=True)),
                ('required_provenance', models.JSONField(blank=True, default=list)),
                ('label_plan', models.JSONField(blank=True, null=True)),
                ('revision', models.PositiveBigIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('log', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='benchmark', to='audit.log')),
            ],
        ),
        migrations.CreateModel(
            name='Entrant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('name', models.CharField(max_length=100)),
                ('kind', models.CharField(choices=[('team', 'Team'), ('operator', "Operator's team"), ('baseline', 'Baseline')], default='team', max_length=16)),
                ('disqualified_for', models.TextField(blank=True)),
                ('admitted_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='entrants', to='benchmarks.benchmark')),
                ('merged_into', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='absorbed', to='benchmarks.entrant')),
                ('team', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='entrants', to='accounts.team')),
            ],
        ),
        migrations.CreateModel(
            name='Invite',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('steward', 'Co-steward'), ('operator', 'Operator'), ('team', 'Team')], max_length=16)),
                ('email', models.EmailField(blank=True, max_length=254)),
                ('key', models.CharField(max_length=64, unique=True)),
                ('reusable', models.BooleanField(default=False)),
                ('expires_at', models.DateTimeField()),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='invites', to='benchmarks.benchmark')),
                ('invited_by', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='benchmark_invites_sent', to=settings.AUTH_USER_MODEL)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='benchmark_invites', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Release',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('number', models.PositiveIntegerField()),
                ('stage', models.CharField(choices=[('draft', 'Draft'), ('sealed', 'Sealed'), ('opening', 'Opening'), ('open', 'Open'), ('closing', 'Closing'), ('closed', 'Closed'), ('superseded', 'Superseded')], default='draft', max_length=16)),
                ('custody', models.CharField(choices=[('operator', 'Operator custody'), ('steward', 'Co-steward custody')], max_length=16)),
                ('sealed', models.JSONField(null=True)),
                ('unsealed_index', models.PositiveBigIntegerField(null=True)),
                ('opened_at', models.DateTimeField(null=True)),
                ('deadline', models.DateTimeField(blank=True, null=True)),
                ('deadline_zone', models.CharField(default='UTC', max_length=64)),
                ('closed_at', models.DateTimeField(null=True)),
                ('custodian_seen_at', models.DateTimeField(null=True)),
                ('has_a_past', models.BooleanField(default=False)),
                ('files', models.JSONField(default=dict)),
                ('compared', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='releases', to='benchmarks.benchmark')),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.AddField(
            model_name='benchmark',
            name='current',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='benchmarks.release'),
        ),
        migrations.CreateModel(
            name='Role',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('operator', 'Operator'), ('steward', 'Co-steward')], max_length=16)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='roles', to='benchmarks.benchmark')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='roles', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Seat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('benchmark', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='seats', to='benchmarks.benchmark')),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='seats', to='benchmarks.entrant')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='seats', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Setup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('answers', models.JSONField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='setups', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='SlotGrant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='grants', to='benchmarks.entrant')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='grants', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='Insider',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('operator', 'Operator'), ('steward', 'Co-steward')], max_length=16)),
                ('benchmark', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='insiders', to='benchmarks.benchmark')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='roles_ever_held', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('benchmark', 'user'), name='one_side_each')],
            },
        ),
        migrations.AddConstraint(
            model_name='entrant',
            constraint=models.UniqueConstraint(fields=('benchmark', 'team'), name='enter_once'),
        ),
        migrations.AddConstraint(
            model_name='release',
            constraint=models.UniqueConstraint(fields=('benchmark', 'number'), name='release_numbered_once'),
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.UniqueConstraint(fields=('benchmark', 'user'), name='one_role_each'),
        ),
        migrations.AddConstraint(
            model_name='seat',
            constraint=models.UniqueConstraint(fields=('benchmark', 'user'), name='one_seat_each'),
        ),
    ]
