"""The PyOpenCL baseline, written as its documentation advises for speed. child.ts has the protocol."""

import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

WIDTH = 64
FACTOR = 31


def find_device(platform_name, device_name):
    for platform in cl.get_platforms():
        if platform.name.strip() == platform_name:
            for device in platform.get_devices():
                if device.name.strip() == device_name:
                    return device
    sys.exit(f"PyOpenCL finds no device '{device_name}' on '{platform_name}'.")


def main(platform_name, device_name, kernels_path):
    context = cl.Context([find_device(platform_name, device_name)])
    queue = cl.CommandQueue(context)
    mix_in = cl.Program(context, Path(kernels_path).read_text()).build().mix_in
    mix_in.set_scalar_arg_dtypes([None, None, np.uint32, np.uint32])
    state = cl.Buffer(context, cl.mem_flags.READ_WRITE, WIDTH * 4)
    weights = cl.Buffer(context, cl.mem_flags.READ_WRITE, WIDTH * 4)
    cl.enqueue_copy(queue, weights, np.arange(1, WIDTH + 1, dtype=np.uint32))
    size = (WIDTH,)

    def launch(count):
        for step in range(1, count + 1):
            mix_in(queue, size, None, state, weights, step, FACTOR)
        queue.finish()

    def launch_and_wait(count):
        for step in range(1, count + 1):
            mix_in(queue, size, None, state, weights, step, FACTOR).wait()

    cases = {"launch": launch, "launch_and_wait": launch_and_wait}

    print("PyOpenCL", cl.VERSION_TEXT, flush=True)
    for request in sys.stdin:
        name, count = request.split()
        words = np.zeros(WIDTH, dtype=np.uint32)
        cl.enqueue_copy(queue, state, words)
        start = time.perf_counter()
        cases[name](int(count))
        seconds = time.perf_counter() - start
        cl.enqueue_copy(queue, words, state)
        print(seconds, *words.tolist(), flush=True)


main(*sys.argv[1:])
