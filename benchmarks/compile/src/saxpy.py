"""The interpreter's peer: `saxpy.py N` prints the CPU seconds of a plain loop over N elements."""

import sys
import time


def saxpy(a: float, x: list[float], y: list[float]) -> None:
    for i in range(len(y)):
        y[i] = a * x[i] + y[i]


xs, ys = ([float(i) for i in range(int(sys.argv[1]))] for _ in range(2))
start = time.process_time()
saxpy(2.0, xs, ys)
print(time.process_time() - start)
