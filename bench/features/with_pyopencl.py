"""The cases of cases.ts. Each gives its steps by name, of which one is timed, and reuses its buffers."""

import math
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl
from serving import find_device, samples, serve

platform_name, device_name, kernels_path = sys.argv[1:]
context = cl.Context([find_device(platform_name, device_name)])
queue = cl.CommandQueue(context)
program = cl.Program(context, Path(kernels_path).read_text()).build()
flip, flip_image = program.flip, program.flip_image
READ_WRITE = cl.mem_flags.READ_WRITE
RGBA = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)


def two_images(side):
    return (cl.create_image(context, READ_WRITE, RGBA, shape=(side, side)) for _ in range(2))


def image(side, source, output):
    first, second = two_images(side)
    corner, region = (0, 0), (side, side)
    return {
        "write": lambda: cl.enqueue_copy(queue, first, source, origin=corner, region=region),
        "copy": lambda: cl.enqueue_copy(
            queue, second, first, src_origin=corner, dest_origin=corner, region=region
        ).wait(),
        "read": lambda: cl.enqueue_copy(queue, output, second, origin=corner, region=region),
    }


def rectangle(side, source, output):
    first, second = (cl.Buffer(context, READ_WRITE, 2 * source.nbytes) for _ in range(2))
    left, right, region, pitches = (0, 0), (4 * side, 0), (4 * side, side), (8 * side,)
    box = dict(host_origin=left, region=region, buffer_pitches=pitches)
    across = dict(src_origin=left, dst_origin=right, src_pitches=pitches, dst_pitches=pitches)
    return {
        "write": lambda: cl.enqueue_copy(queue, first, source, buffer_origin=left, **box),
        "copy": lambda: cl.enqueue_copy(queue, second, first, region=region, **across).wait(),
        "read": lambda: cl.enqueue_copy(queue, output, second, buffer_origin=right, **box),
    }


def pinned(side, source, output):
    buffer = cl.Buffer(context, READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, source.nbytes)

    def mapped(flags):
        return cl.enqueue_map_buffer(queue, buffer, flags, 0, source.shape, source.dtype)[0]

    def step():
        array = mapped(cl.map_flags.WRITE_INVALIDATE_REGION)
        array[:] = source
        array.base.release(queue)
        flip(queue, source.shape, None, buffer, buffer)
        array = mapped(cl.map_flags.READ)
        output[:] = array
        array.base.release(queue).wait()

    return {"": step}


def through(memory, source, output, flip=flip):
    def step():
        # The event's destructor would wait for the copy.
        sent = cl.enqueue_copy(queue, memory, source, is_blocking=False)
        flip(queue, source.shape, None, memory, memory)
        cl.enqueue_copy(queue, output, memory)
        del sent

    return {"": step}


def shared(side, source, output):
    memory = cl.SVMAllocation(context, source.nbytes, 0, cl.svm_mem_flags.READ_WRITE, queue)
    # NVIDIA's driver refuses buffers for a kernel that has once had a shared pointer.
    return through(memory, source, output, cl.Kernel(program, "flip"))


def whole(side, source, output):
    return through(cl.Buffer(context, READ_WRITE, source.nbytes), source, output)


stream_of_arrays = whole


def stream_of_pictures(side, source, output):
    first, second = two_images(side)
    box = dict(origin=(0, 0), region=(side, side))

    def step():
        sent = cl.enqueue_copy(queue, first, source, is_blocking=False, **box)
        flip_image(queue, (side, side), None, first, second)
        cl.enqueue_copy(queue, output, second, **box)
        del sent

    return {"": step}


def run_round(name, count, size):
    case, _, timed = name.partition(":")
    source = np.arange(1, size // 4 + 1, dtype=np.uint32)
    output = np.empty_like(source)
    steps = globals()[case](math.isqrt(len(source)), source, output)
    for leg, step in steps.items():
        step()
        if leg == timed:
            output.fill(0)
            start = time.perf_counter()
            for _ in range(count):
                step()
            seconds = time.perf_counter() - start
    return seconds, samples(output)


serve(run_round)
