from datetime import datetime


class Refused(Exception):
    """Nothing was changed. The message tells a person why."""


class Trouble(Exception):
    """A service did not do what was asked."""

    ended = ""  # a `Source.Ended`, if the trouble is that the source or destination is archived or gone

    def __init__(
        self, cause: str, advice: str = "", *, lasting: bool = False, wait_until: datetime | None = None
    ) -> None:
        super().__init__(f"{cause}: {advice}" if advice else cause)
        self.cause = cause  # a clause that anyone in the team may see: "the token was revoked"
        self.advice = advice  # what an operator should do: "make a new token"
        self.lasting = lasting  # trying again will not help until somebody mends it
        self.wait_until = wait_until  # the service asked for a pause
