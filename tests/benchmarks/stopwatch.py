"""Runs a command and writes its seconds, peak megabytes and exit status to a file.

It is a small process of its own, since a child's peak memory starts at its parent's.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
seconds = time.perf_counter() - began
with open(report, "w") as file:
    print(seconds, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status), file=file)
