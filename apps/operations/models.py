from django.db import models


class KeyFingerprint(models.Model):
    """A hash of a key that this database was made with. It reveals a host that has another key."""

    setting = models.CharField(max_length=50, primary_key=True)
    digest = models.CharField(max_length=64)

    class Meta:
        # `emma backup` reads this table in a database that may not have been migrated yet.
        db_table = "emma_site_keyfingerprint"

    def __str__(self) -> str:
        return self.setting
