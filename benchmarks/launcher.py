"""Run a command, and write its seconds, peak bytes and exit code to the file named first.

A process starts with the peak memory of the one that forked it. The benchmark has held whole
answers in memory, so commands are started from this script, which stays at a few megabytes.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - start
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(report, "w") as file:
    print(seconds, peak, os.waitstatus_to_exitcode(status), file=file)
