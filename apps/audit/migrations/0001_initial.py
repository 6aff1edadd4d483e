import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Log',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('origin', models.CharField(max_length=255, unique=True)),
                ('size', models.PositiveBigIntegerField(default=0)),
                ('frontier', models.BinaryField(default=b'')),
                ('last_time', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(primary_key=True, serialize=False)),
                ('index', models.PositiveBigIntegerField()),
                ('time', models.DateTimeField()),
                ('type', models.CharField(max_length=64)),
                ('data', models.BinaryField()),
                ('hashes', models.BinaryField()),
                ('log', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='audit.log')),
            ],
            options={
                'verbose_name_plural': 'entries',
                'indexes': [models.Index(fields=['log', 'type', 'index'], name='audit_entry_log_id_d984a1_idx')],
                'constraints': [models.UniqueConstraint(fields=('log', 'index'), name='one_entry_per_index')],
            },
        ),
        migrations.CreateModel(
            name='Cosignature',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('size', models.PositiveBigIntegerField()),
                ('key', models.CharField(max_length=44)),
                ('line', models.TextField()),
                ('log', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='cosignatures', to='audit.log')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('log', 'size', 'key'), name='one_cosignature_per_key')],
            },
        ),
        migrations.CreateModel(
            name='Stamp',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('size', models.PositiveBigIntegerField()),
                ('time', models.DateTimeField()),
                ('response', models.BinaryField()),
                ('log', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='stamps', to='audit.log')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('log', 'size'), name='one_stamp_per_size')],
            },
        ),
    ]
