"""PyOpenCL and CuPy, each in its best form: pools on, kernels fused and made once, results written in place.

The first argument names the library. ../baselines/child.ts has the rest of the protocol. A case that a
library lacks is answered with nan.
"""

import sys
import time

import numpy as np


class Data:
    def __init__(self, length, upload):
        keys = np.arange(length, dtype=np.uint32)
        for _ in range(3):
            keys = (keys ^ keys >> 16) * np.uint32(0x45D9F3B)
        self.keys = upload(keys)
        self.x = upload((keys >> 8).astype(np.float32) * np.float32(2**-24))
        self.y = upload((keys & 0xFFFF).astype(np.float32) * np.float32(2**-16))
        self.out = upload(np.zeros(length, np.float32))


class PyOpenCL:
    def __init__(self, platform_name, device_name):
        import pyopencl as cl
        from pyopencl import algorithm, array, clrandom, elementwise, scan, tools

        [device, *_] = [
            device
            for platform in cl.get_platforms()
            if platform.name.strip() == platform_name
            for device in platform.get_devices()
            if device.name.strip() == device_name
        ]
        context = cl.Context([device])
        self.cl, self.array, self.algorithm = cl, array, algorithm
        self.name = f"PyOpenCL {cl.VERSION_TEXT}"
        self.queue = cl.CommandQueue(context)
        self.pool = tools.MemoryPool(tools.ImmediateAllocator(self.queue))
        self.finish = self.queue.finish
        self.saxpy = elementwise.ElementwiseKernel(
            context, "float a, float *x, float *y, float *z", "z[i] = a * x[i] + y[i]"
        )
        self.scanner = scan.InclusiveScanKernel(context, np.float32, "a + b", neutral="0")
        self.sorter = algorithm.RadixSort(context, "unsigned *keys", "keys[i]", ["keys"])
        self.pair_sorter = algorithm.RadixSort(
            context, "unsigned *keys, float *values", "keys[i]", ["keys", "values"]
        )
        self.generator = clrandom.PhiloxGenerator(context, seed=1)

    def upload(self, host):
        return self.array.to_device(self.queue, host, allocator=self.pool)

    def copy(self, d):
        self.cl.enqueue_copy(self.queue, d.out.data, d.x.data, byte_count=d.x.nbytes)
        return d.out

    def map(self, d):
        self.saxpy(2, d.x, d.y, d.out)
        return d.out

    def new_map(self, d):
        return 2 * d.x + d.y

    def sum(self, d):
        return float(self.array.sum(d.x).get())

    def dot(self, d):
        return float(self.array.dot(d.x, d.y).get())

    def scan(self, d):
        return self.scanner(d.x, d.out, allocator=self.pool)

    def filter(self, d):
        kept, count, _ = self.algorithm.copy_if(d.x, "ary[i] > limit", [("limit", np.float32(0.5))])
        return kept[: int(count.get())]

    def sort(self, d):
        return self.sorter(d.keys, key_bits=32, allocator=self.pool)[0][0]

    def sort_with_values(self, d):
        return self.pair_sorter(d.keys, d.out, key_bits=32, allocator=self.pool)[0][0]

    def random(self, d):
        self.generator.fill_uniform(d.out)
        return d.out


class CuPy:
    def __init__(self, *_):
        import cupy

        self.cp, self.upload = cupy, cupy.asarray
        self.name = f"CuPy {cupy.__version__}"
        self.finish = cupy.cuda.Stream.null.synchronize
        self.two = np.float32(2)
        self.saxpy = cupy.ElementwiseKernel("float32 a, float32 x, float32 y", "float32 z", "z = a * x + y")

    def copy(self, d):
        self.cp.copyto(d.out, d.x)
        return d.out

    def map(self, d):
        return self.saxpy(self.two, d.x, d.y, d.out)

    def new_map(self, d):
        return 2 * d.x + d.y

    def sum(self, d):
        return float(d.x.sum())

    def dot(self, d):
        return float(self.cp.dot(d.x, d.y))

    def scan(self, d):
        return self.cp.cumsum(d.x, out=d.out)

    def filter(self, d):
        return d.x[d.x > 0.5]

    def sort(self, d):
        return self.cp.sort(d.keys)

    def argsort(self, d):
        return self.cp.argsort(d.keys)

    def histogram(self, d):
        return self.cp.histogram(d.x, 256, (0, 1))[0]

    def random(self, d):
        return self.cp.random.random(len(d.out), dtype=np.float32)


def digest(case, result):
    if case == "random":
        return round(4 * float(result.get().mean(dtype=np.float64)))
    return result if isinstance(result, float) else float(result[len(result) // 2].get())


def main(library, platform_name, device_name, _):
    peer = {"pyopencl": PyOpenCL, "cupy": CuPy}[library](platform_name, device_name)
    print(peer.name, flush=True)
    data = {}
    for line in sys.stdin:
        case, count, size = line.split()
        operation = getattr(peer, case, None)
        if not operation:
            print("nan", flush=True)
            continue
        if size not in data:
            data[size] = Data(int(size) // 4, peer.upload)
        given = data[size]
        start = time.perf_counter()
        for _ in range(int(count)):
            result = operation(given)
        peer.finish()
        seconds = time.perf_counter() - start
        print(seconds, f"{digest(case, result):.2g}", flush=True)


main(*sys.argv[1:])
