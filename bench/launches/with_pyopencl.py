"""Times launches as shapes.ts does. It reads [kernel, sizes] pairs as JSON, and prints their seconds."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

platform_name, device_name, path, length = sys.argv[1:]
[platform, *_] = (p for p in cl.get_platforms() if p.name.strip() == platform_name)
[device, *_] = (d for d in platform.get_devices() if d.name.strip() == device_name)
context = cl.Context([device])
queue = cl.CommandQueue(context)
kernels = {k.function_name: k for k in cl.Program(context, Path(path).read_text()).build().all_kernels()}
for kernel in kernels.values():
    kernel.set_scalar_arg_dtypes([None, None, np.int32, np.int32])
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=np.ones(int(length), np.float32)) for _ in range(2)]


def seconds_for(name, sizes):
    def batch(count):
        start = time.perf_counter()
        for _ in range(count):
            kernels[name](queue, sizes, None, *buffers, sizes[0], sizes[-1])
        queue.finish()
        return (time.perf_counter() - start) / count

    batch(1)
    count = int(0.002 / min(batch(1), batch(1))) + 1
    return min(batch(count) for _ in range(5))


print(json.dumps([seconds_for(name, tuple(sizes)) for name, sizes in json.load(sys.stdin)]))
