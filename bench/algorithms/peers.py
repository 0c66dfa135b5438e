"""NumPy, CuPy and PyTorch, as their users write them.

The argument names the library. It prints its name, and then answers each line of JSON with one: the seconds
that `count` calls took and an element of the result, or null for a case that the library lacks.
"""

import json
import sys
import time
from functools import cached_property

import numpy as np

TYPES = {"uchar": "uint8", "int": "int32", "long": "int64", "float": "float32", "double": "float64"}
SCALES = {"uchar": 2**-16, "int": 1, "long": 1, "float": 2**-24, "double": 2**-24}


class Data:
    """What data.ts makes."""

    def __init__(self, peer, type, shape, distribution):
        self.peer, self.type, self.shape, self.n = peer, type, shape, shape[0] * shape[1]
        self.i = peer.arange(self.n)
        self.h = self.i
        for _ in range(3):
            self.h = (self.h ^ self.h >> 16) * 0x45D9F3B & 0xFFFFFFFF
        drawn = {"uniform": self.h >> 8, "few": self.h >> 28 << 20, "rising": self.i * 2**24 // self.n}
        self.x, self.y = self.scaled(drawn[distribution]), self.scaled(self.h & 0xFFFFFF)
        self.m, self.row, self.column = self.x.reshape(shape), self.y[: shape[1]], self.y[: shape[0], None]
        self.middle = 2**23 * SCALES[type] if type in ("float", "double") else int(2**23 * SCALES[type])

    def scaled(self, whole):
        return self.peer.cast(self.peer.cast(whole, "float32") * SCALES[self.type], TYPES[self.type])

    runs = cached_property(lambda self: self.scaled(self.i // 30 * 30 * 2**24 // self.n))
    indices = cached_property(lambda self: self.peer.cast(self.h % self.n, "int32"))
    labels = cached_property(lambda self: self.peer.cast(self.h % 1000, "int32"))
    keys = cached_property(lambda self: self.peer.cast(self.i // 30, "int32"))


class Common:
    def axpy(self, d, _): return 3 * d.x + d.y
    def add(self, d, _): return d.x + d.y
    def exp(self, d, _): return self.xp.exp(d.x)
    def sum(self, d, _): return d.x.sum().item()
    def dot(self, d, _): return self.xp.dot(d.x, d.y).item()
    def max(self, d, _): return d.x.max().item()
    def argmax(self, d, _): return d.x.argmax().item()
    def scan(self, d, _): return d.x.cumsum(0)
    def filter(self, d, _): return d.x[d.x > d.middle]
    def search_sorted(self, d, _): return self.xp.searchsorted(d.runs, d.x)
    def weighted_histogram(self, d, _): return self.xp.bincount(d.labels, d.x, 1000)
    def concat(self, d, _): return self.xp.concatenate([d.x, d.y])
    def broadcast(self, d, axis): return d.m + (d.column if axis else d.row)
    def sum_along(self, d, axis): return d.m.sum(axis)
    def argmax_along(self, d, axis): return d.m.argmax(axis)
    def scan_along(self, d, axis): return d.m.cumsum(axis)


class NumPy(Common):
    def __init__(self, xp=np):
        self.xp, self.name = xp, f"{type(self).__name__} {xp.__version__}"
        self.generator = xp.random.default_rng(1)

    def finish(self): pass
    def arange(self, n): return self.xp.arange(n, dtype="int64")
    def cast(self, array, type): return array.astype(type)

    def variance(self, d, _): return d.x.var().item()
    def sort(self, d, _): return self.xp.sort(d.x, kind="stable" if d.type == "uchar" else None)
    def argsort(self, d, _): return self.xp.argsort(d.x, kind="stable")
    def median(self, d, _): return self.xp.median(d.x).item()
    def histogram(self, d, _): return self.xp.histogram(d.x, 256, (0, 1))[0]
    def gather(self, d, _): return d.x.take(d.indices)
    def random(self, d, _): return self.generator.random(d.n, dtype=d.x.dtype)
    def transpose(self, d, _): return d.m.T.copy()
    def variance_along(self, d, axis): return d.m.var(axis)
    def sort_along(self, d, axis): return self.xp.sort(d.m, axis)
    def heads(self, keys): return self.xp.concatenate([self.xp.ones(1, bool), keys[1:] != keys[:-1]])
    def unique(self, d, _): return d.runs[self.heads(d.runs)]
    def top_10(self, d, _): return self.top(d.x, 10, 0)
    def top_5_along(self, d, axis): return self.top(d.m, 5, axis)

    def top(self, array, k, axis):
        places = self.xp.argpartition(array, -k, axis).take(self.xp.arange(-k, 0), axis)
        return self.xp.flip(self.xp.sort(self.xp.take_along_axis(array, places, axis), axis), axis)

    def reduce_by_key(self, d, _):
        starts = self.xp.flatnonzero(self.heads(d.keys))
        return (d.keys[starts], self.xp.add.reduceat(d.x, starts))[1]

    def scatter_add(self, d, _):
        out = self.xp.zeros_like(d.x)
        self.xp.add.at(out, d.indices, d.x)
        return out

    def softmax_and_layer_norm(self, d, _):
        e = self.xp.exp(d.m - d.m.max(1, keepdims=True))
        p = e / e.sum(1, keepdims=True)
        return (p - p.mean(1, keepdims=True)) / self.xp.sqrt(p.var(1, keepdims=True) + 1e-5) * d.row + d.row

    def heat_equation(self, d, _):
        u = d.m.copy()
        for _ in range(4):
            u[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
        return u

    def group_by(self, d, _):
        count = self.xp.bincount(d.labels, minlength=1000)
        mean = self.xp.bincount(d.labels, d.x, 1000) / count
        return self.xp.bincount(d.labels, (d.x - mean[d.labels]) ** 2, 1000) / count


class CuPy(NumPy):
    def __init__(self):
        import cupy

        super().__init__(cupy)
        self.finish = cupy.cuda.Stream.null.synchronize

    # Its argpartition is a full sort, which PyTorch's topk always beats.
    top_10 = top_5_along = None


class PyTorch(Common):
    def __init__(self):
        import torch

        self.xp, self.name, self.finish = torch, f"PyTorch {torch.__version__}", torch.cuda.synchronize

    def arange(self, n): return self.xp.arange(n, device="cuda")
    def cast(self, array, type): return array.to(getattr(self.xp, type))

    def axpy(self, d, _): return self.xp.add(d.y, d.x, alpha=3)
    def variance(self, d, _): return d.x.var(correction=0).item()
    def unique(self, d, _): return d.runs.unique_consecutive()
    def sort(self, d, _): return d.x.sort().values
    def argsort(self, d, _): return d.x.argsort(stable=True)
    def top_10(self, d, _): return d.x.topk(10).values
    def median(self, d, _): return d.x.median().item()
    def histogram(self, d, _): return d.x.histc(256, 0, 1)
    def gather(self, d, _): return d.x.index_select(0, d.indices)
    def scatter_add(self, d, _): return self.xp.zeros_like(d.x).index_add_(0, d.indices, d.x)
    def random(self, d, _): return self.xp.rand_like(d.x)
    def transpose(self, d, _): return d.m.T.contiguous()
    def variance_along(self, d, axis): return d.m.var(axis, correction=0)
    def sort_along(self, d, axis): return d.m.sort(axis).values
    def top_5_along(self, d, axis): return d.m.topk(5, axis).values

    def reduce_by_key(self, d, _):
        keys, places = d.keys.unique_consecutive(return_inverse=True)
        wide = d.x.long() if d.type == "int" else d.x
        return wide.new_zeros(len(keys)).index_add_(0, places, wide)


def main(library):
    peer = {"numpy": NumPy, "cupy": CuPy, "torch": PyTorch}[library]()
    print(json.dumps(peer.name), flush=True)
    given = data = None
    for line in sys.stdin:
        request = json.loads(line)
        operation = getattr(peer, request["name"], None)
        if not operation:
            print("null", flush=True)
            continue
        if request["input"] != given:
            given, data = request["input"], None
            data = Data(peer, **given)
        peer.finish()
        start = time.perf_counter()
        for _ in range(request["count"]):
            result = operation(data, request["axis"])
        peer.finish()
        seconds = time.perf_counter() - start
        if not isinstance(result, (int, float)):
            flat = result.reshape(-1)
            result = flat[len(flat) // 2].item()
        print(json.dumps({"seconds": seconds, "element": float(result)}), flush=True)


main(*sys.argv[1:])
