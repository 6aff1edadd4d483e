from django.db import models


class KeyFingerprint(models.Model):
    """Tells a host with the wrong key from one with the key that this database was made with."""

    setting = models.CharField(max_length=50, primary_key=True)
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.setting
