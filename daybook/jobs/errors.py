"""What the library raises, and what a `send` may raise."""


class Error(Exception):
    """Raised by Daybook itself. The message says what to do."""


class Refused(Error):
    """The ledger did not take the call, and nothing was changed or sent."""


class Overtaken(Error):
    """A newer run has taken this source over. Stop reading it: the newer run covers the rest."""


class Unreachable(Error):
    """The ledger did not answer. Nothing is sent without it."""


class NotApplied(Exception):
    """Raise this from `send` when the destination certainly did nothing.

    The effect is then sent when it is next offered. With `lasting=True`, trying again cannot help until somebody mends
    the cause, so the effect is rejected and waits for a person.
    """

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.lasting = reason, lasting
