"""Reads a deadline with its time zone, and refuses one that could mean two different moments."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from emma.errors import BadInput

ANYWHERE_ON_EARTH = "AoE"
END_OF_DAY = time(23, 59, 59)

_WRITTEN = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))? *(\S*)")
_OFFSET = re.compile(r"Z|[+-]\d\d:\d\d")


@dataclass(frozen=True)
class Deadline:
    at: datetime
    zone: str

    @property
    def local(self) -> datetime:
        return self.at.astimezone(_clock(self.zone))


@cache
def zone_names() -> list[str]:
    """List the zones to offer. Names such as `EST` and `Etc/GMT+5` mislead, so are left out."""
    places = (name for name in available_timezones() if "/" in name)
    return [ANYWHERE_ON_EARTH, "UTC", *sorted(n for n in places if not n.startswith("Etc/"))]


def deadline_at(day: date, moment: time | None, zone: str) -> Deadline:
    """Return the deadline at a local day and time. With no time, use the day's last second."""
    if not 2000 <= day.year < 3000:
        raise BadInput(f"The deadline is in the year {day.year}. Check the date.")
    wall = datetime.combine(day, END_OF_DAY if moment is None else moment, _clock(zone))
    first, second = (wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    if first != second:
        fault = "happens twice" if first < second else "does not exist"
        raise BadInput(
            f"{wall:%Y-%m-%d %H:%M} {fault} in {zone}, because the clocks change then. "
            "Choose another time, or give it in UTC."
        )
    return Deadline(first, zone)


def parse_deadline(text: str) -> Deadline:
    written = _WRITTEN.fullmatch(text.strip())
    zones = {name.casefold(): name for name in zone_names()}
    try:
        if written and (zone := zones.get(written[3].casefold())):
            moment = time.fromisoformat(written[2]) if written[2] else None
            return deadline_at(date.fromisoformat(written[1]), moment, zone)
        if written and written[2] and _OFFSET.fullmatch(written[3]):
            at = datetime.fromisoformat(f"{written[1]}T{written[2]}{written[3]}").astimezone(UTC)
            return deadline_at(at.date(), at.time(), "UTC")
    except BadInput:
        raise
    except (ValueError, OverflowError) as error:
        raise BadInput(f"The deadline is not a real date and time: {error}.") from None
    raise BadInput(
        "Write the deadline with its time zone, as “2030-06-30 AoE”, “2030-06-30 17:00 UTC” or "
        "“2030-06-30 17:00 Europe/Paris”."
    )


def _clock(zone: str) -> tzinfo:
    return timezone(timedelta(hours=-12)) if zone == ANYWHERE_ON_EARTH else ZoneInfo(zone)
