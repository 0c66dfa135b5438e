"""The same program as first-result.js, with PyOpenCL."""

import sys

import numpy as np
import pyopencl as cl

path, device_name = sys.argv[1:]
devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
context = cl.Context([next(device for device in devices if device.name.strip() == device_name)])
queue = cl.CommandQueue(context)
with open(path) as source:
    mix_in = cl.Program(context, source.read()).build().mix_in
words = np.zeros(64, dtype=np.uint32)
weights = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(1, 65, dtype=np.uint32))
state = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
mix_in(queue, (64,), None, state, weights, np.uint32(1), np.uint32(31))
cl.enqueue_copy(queue, words, state)
print(*words.tolist(), flush=True)
