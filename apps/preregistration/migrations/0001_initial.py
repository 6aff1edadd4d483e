import django.db.models.deletion
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('audit', '0001_initial'),
        ('benchmarks', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='PreRegistration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('version', models.PositiveIntegerField(default=1)),
                ('model_name', models.CharField(max_length=200)),
                ('architecture', models.TextField()),
                ('training', models.TextField()),
                ('model_digest', models.CharField(blank=True, max_length=64)),
                ('salt', models.BinaryField()),
                ('content_hash', models.CharField(max_length=64)),
                ('embargoed', models.BooleanField(default=False)),
                ('withdrawn_at', models.DateTimeField(null=True)),
                ('created_at', models.DateTimeField()),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='registrations', to=settings.AUTH_USER_MODEL)),
                ('entrant', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='registrations', to='benchmarks.entrant')),
                ('entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('previous', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='next', to='preregistration.preregistration')),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='registrations', to='benchmarks.release')),
            ],
        ),
        migrations.CreateModel(
            name='SignOff',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('approved', models.BooleanField()),
                ('comment', models.TextField(blank=True)),
                ('confirmed', models.BooleanField(default=False)),
                ('entry', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='audit.entry')),
                ('record', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='sign_off', to='preregistration.preregistration')),
                ('steward', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='sign_offs', to=settings.AUTH_USER_MODEL)),
            ],
        ),
    ]
