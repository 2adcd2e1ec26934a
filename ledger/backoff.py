from datetime import timedelta

FIRST = timedelta(seconds=5)


def backoff(tries: int, longest: timedelta) -> timedelta:
    """How long to wait after so many fruitless tries."""
    return min(FIRST * (1 << min(tries, 20)), longest)
