"""The PyOpenCL baseline, written as its documentation advises for speed. child.ts has the protocol."""

import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.tools
from serving import WIDTH, find_device, samples, serve

FACTOR = 31
COUNTING = np.arange(1, WIDTH + 1, dtype=np.uint32)


class Cases:
    def __init__(self, device, source):
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.mix_in = cl.Program(self.context, source).build().mix_in
        self.mix_in.set_scalar_arg_dtypes([None, None, np.uint32, np.uint32])
        self.pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(self.queue))
        self.state, self.weights, self.twin = (self.buffer(WIDTH * 4) for _ in range(3))
        for buffer in self.weights, self.twin:
            cl.enqueue_copy(self.queue, buffer, COUNTING)
        self.input = np.empty(0)

    def buffer(self, size):
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def launch(self, count):
        mix_in, queue, state, weights, size = self.mix_in, self.queue, self.state, self.weights, (WIDTH,)
        for step in range(1, count + 1):
            mix_in(queue, size, None, state, weights, step, FACTOR)
        queue.finish()

    def launch_with_other_buffer(self, count):
        mix_in, queue, state, size = self.mix_in, self.queue, self.state, (WIDTH,)
        weights, twin = self.weights, self.twin
        for step in range(1, count + 1):
            mix_in(queue, size, None, state, weights if step % 2 else twin, step, FACTOR)
        queue.finish()

    def launch_and_wait(self, count):
        mix_in, queue, state, weights, size = self.mix_in, self.queue, self.state, self.weights, (WIDTH,)
        for step in range(1, count + 1):
            mix_in(queue, size, None, state, weights, step, FACTOR).wait()

    def allocate(self, count):
        for step in range(1, count + 1):
            buffer = self.pool.allocate(self.bytes)
            self.mix_in(self.queue, (WIDTH,), None, buffer, self.weights, step, 0)
            if step == count:
                cl.enqueue_copy(self.queue, self.state, buffer, byte_count=WIDTH * 4)
            self.queue.finish()
            buffer.release()

    def round_trip(self, count):
        queue, data, size, sums = self.queue, self.data, self.input.shape, self.sums
        results = samples(self.output)
        for step in range(1, count + 1):
            # The event's destructor would wait for the copy.
            sent = cl.enqueue_copy(queue, data, self.input, is_blocking=False)
            self.mix_in(queue, size, None, data, data, step, FACTOR)
            cl.enqueue_copy(queue, self.output, data)
            del sent
            sums += results

    def upload(self, count=1):
        for _ in range(count):
            cl.enqueue_copy(self.queue, self.data, self.input)

    def download(self, count=1):
        for _ in range(count):
            cl.enqueue_copy(self.queue, self.output, self.data)

    def clear_data(self):
        if self.input.nbytes != self.bytes:
            self.data = self.buffer(self.bytes)
            self.input, self.output = (np.ones(self.bytes // 4, dtype=np.uint32) for _ in range(2))
        samples(self.input)[:] = COUNTING
        samples(self.output)[:] = 0
        self.sums = np.zeros(WIDTH, dtype=np.uint32)
        cl.enqueue_fill_buffer(self.queue, self.data, np.uint32(0), 0, self.bytes).wait()

    def round(self, name, count, size):
        """Gives the seconds taken and the result."""
        self.bytes = size
        words = np.zeros(WIDTH, dtype=np.uint32)
        cl.enqueue_copy(self.queue, self.state, words)
        if name in ("round_trip", "upload", "download"):
            self.clear_data()
        if name == "download":
            self.upload()
        start = time.perf_counter()
        getattr(self, name)(count)
        seconds = time.perf_counter() - start
        if name == "upload":
            self.download()
        if name in ("upload", "download"):
            return seconds, samples(self.output)
        cl.enqueue_copy(self.queue, words, self.state)
        return seconds, self.sums if name == "round_trip" else words


platform_name, device_name, kernels_path = sys.argv[1:]
serve(Cases(find_device(platform_name, device_name), Path(kernels_path).read_text()).round)
