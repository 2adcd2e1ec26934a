"""The ledger for anyone's job: the calls, the one place that performs them, and the doors that carry them."""
