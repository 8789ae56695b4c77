"""Runs one peer, and reports as lua/common.lua does: peer.py WORKLOAD PEER FOLDER CALLS."""

import re
import sys
import time
import warnings
from pathlib import Path

import workloads

name, peer, folder, calls = sys.argv[1:]
warnings.simplefilter("ignore")
call = workloads.WORKLOADS[name].peers[peer](workloads.load(Path(folder), name))
for _ in range(int(calls)):
    start = time.perf_counter()
    figure = float(call())
    print(time.perf_counter() - start, figure)
# Unlike getrusage's, this peak leaves out the parent's memory.
print(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
