"""Keep a recurring job from missing work or acting twice.

    with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
        for order in shop.orders(after=orders.bookmark):
            orders.effect(f"invoice/{order.id}", lambda key: mail(order, key), find=sent_mail)
            orders.advance(order.id)

The subpackages are Daybook's other doors: its commands, site, HTTP API, workers and monitoring.
"""

TYPE_CHECKING = False  # not imported from `typing`, which would slow every command down
if TYPE_CHECKING:
    from daybook.jobs.calls import Effect
    from daybook.jobs.errors import Error, NotApplied, Overtaken, Refused, Unreachable
    from daybook.jobs.library import AsyncRun, AsyncSource, Run, Source, run

__all__ = [
    "AsyncRun",
    "AsyncSource",
    "Effect",
    "Error",
    "NotApplied",
    "Overtaken",
    "Refused",
    "Run",
    "Source",
    "Unreachable",
    "run",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The library loads on first use, so that the commands, which share this package, do not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'daybook' has no attribute {name!r}")
        from daybook.jobs import calls, errors, library

        return next(getattr(module, name) for module in (errors, calls, library) if hasattr(module, name))
