"""Attempt moves to the submissions app. Its table is renamed already, so this runs no SQL."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('stewardship', '0001_initial'),
        ('submissions', '0002_move_attempt'),
    ]

    state_operations = [
        migrations.AlterField(
            model_name='carryover',
            name='attempt',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='carried', to='submissions.attempt'),
        ),
        migrations.AlterField(
            model_name='carryover',
            name='earlier',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='carried_on', to='submissions.attempt'),
        ),
    ]

    operations = [migrations.SeparateDatabaseAndState(state_operations=state_operations)]
