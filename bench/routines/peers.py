"""PyTorch on the GPU, which calls cuBLAS and cuFFT, or NumPy. peers.ts has the protocol."""

import functools
import math
import sys
import time

import numpy as np

on_gpu = sys.argv[1] == "torch"
if on_gpu:
    import torch

library = torch if on_gpu else np
finish = torch.cuda.synchronize if on_gpu else lambda: None
reals = {"half": "float16", "float": "float32", "complex64": "float32"}


def filled(shape, type):
    parts = 2 if type.startswith("complex") else 1
    i = library.arange(parts * math.prod(shape), **({"device": "cuda"} if on_gpu else {}))
    values = ((i * i * 2654435761) >> 24 & 255) / 128 - 1
    real = getattr(library, reals.get(type, "float64"))
    values = values.to(real) if on_gpu else values.astype(real)
    return (values.view(getattr(library, type)) if parts == 2 else values).reshape(shape)


@functools.lru_cache(maxsize=16)
def prepared(kind, type, *shape):
    if kind == "matmul":
        batch, m, n, k = shape
        a, b = filled((batch, m, k), type), filled((batch, k, n), type)
        if batch == 1:
            a, b = a[0], b[0]
        out = a @ b
        return lambda: library.matmul(a, b, out=out)
    x, axes = filled(shape, type), tuple(range(1, len(shape)))
    transform = getattr(library.fft, f"{kind}n")
    if on_gpu:  # Given `out`, PyTorch would copy the result there.
        return lambda: transform(x, dim=axes)
    return lambda: transform(x, axes=axes)


def sample_of(result):
    flat = result.reshape(-1)
    is_complex = "complex" in str(flat.dtype)
    if not is_complex:
        return float(flat[len(flat) * 5 // 7])
    index, part = divmod(2 * len(flat) * 5 // 7, 2)
    return float(flat[index].imag if part else flat[index].real)


for line in sys.stdin:
    calls, kind, type, *shape = line.split()
    run = prepared(kind, type, *map(int, shape))
    finish()
    start = time.perf_counter()
    for _ in range(int(calls)):
        result = run()
    finish()
    print("=", time.perf_counter() - start, sample_of(result), flush=True)
