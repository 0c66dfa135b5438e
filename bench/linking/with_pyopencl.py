"""The round of bench.ts, which has written the two sources into a folder."""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl
from serving import find_device, serve

warnings.filterwarnings("ignore", "Pre-build attribute access")
platform_name, device_name, folder = sys.argv[1:]
context = cl.Context([find_device(platform_name, device_name)])
queue = cl.CommandQueue(context)


def run_round(*_):
    texts = (Path(folder, name).read_text() for name in ("kernel", "functions"))
    sources = [f"{text}\n// {time.time_ns()}" for text in texts]
    start = time.perf_counter()
    objects = [cl.Program(context, source).compile() for source in sources]
    result = np.zeros(1, dtype=np.uint32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    cl.link_program(context, objects).total(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, result, buffer)
    return time.perf_counter() - start, result


serve(run_round)
