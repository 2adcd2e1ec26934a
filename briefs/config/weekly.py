"""A schedule as days and a time, which is how most people think of one. It is stored as cron."""

import re
from dataclasses import dataclass
from datetime import time

# By cron's numbers, with Sunday as 7 so that a week reads in order.
DAYS = {1: "Monday", 2: "Tuesday", 3: "Wednesday", 4: "Thursday", 5: "Friday", 6: "Saturday", 7: "Sunday"}
_SPAN = r"[0-7](?:-[0-7])?"
_CRON = re.compile(rf"([0-5]?\d) ([01]?\d|2[0-3]) \* \* (\*|{_SPAN}(?:,{_SPAN})*)", re.ASCII)


@dataclass(frozen=True)
class Weekly:
    days: frozenset[int] = frozenset(range(1, 6))
    at: time = time(8, 30)

    @classmethod
    def of(cls, cron: str) -> Weekly | None:
        """None for a schedule that is not one time on some days of each week."""
        if not (match := _CRON.fullmatch(" ".join(cron.split()))):
            return None
        spans = match[3].replace("*", "1-7").split(",")
        days = frozenset(day or 7 for span in spans for day in range(int(span[0]), int(span[-1]) + 1))
        return cls(days, time(int(match[2]), int(match[1])))

    @property
    def cron(self) -> str:
        days = sorted(self.days)
        if days == list(DAYS):
            listed = "*"
        elif len(days) > 2 and days == list(range(days[0], days[-1] + 1)):
            listed = f"{days[0]}-{days[-1]}"
        else:
            listed = ",".join(map(str, days))
        return f"{self.at.minute} {self.at.hour} * * {listed}"
