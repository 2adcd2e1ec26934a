from django.apps import AppConfig
from django.db.backends.signals import connection_created

from ledger import write_queue


class LedgerConfig(AppConfig):
    name = "ledger"

    def ready(self) -> None:
        connection_created.connect(write_queue.join)
