"""The first step of moving Attempt to the submissions app. The rows stay where they are."""

from django.db import migrations


class Migration(migrations.Migration):

    # Every table that refers to an attempt must exist before the rename.
    dependencies = [
        ('holdouts', '0001_initial'),
        ('leaderboard', '0001_initial'),
        ('stewardship', '0001_initial'),
        ('submissions', '0001_initial'),
    ]

    operations = [
        migrations.RenameIndex('attempt', 'submissions_release_c3ba95_idx', 'leaderboard_release_fc6dd9_idx'),
        migrations.RenameIndex('attempt', 'submissions_release_00f77f_idx', 'leaderboard_release_00b134_idx'),
        migrations.RenameIndex('attempt', 'submissions_release_06315c_idx', 'leaderboard_release_eecf11_idx'),
        migrations.AlterModelTable('attempt', 'submissions_attempt'),
    ]
