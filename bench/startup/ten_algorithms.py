"""The same program as ten-algorithms.js, with PyOpenCL."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as arrays
from pyopencl.algorithm import RadixSort, copy_if
from pyopencl.elementwise import ElementwiseKernel

devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
context = cl.Context([next(device for device in devices if device.name.strip() == sys.argv[1])])
queue = cl.CommandQueue(context)
x = arrays.arange(queue, 1000, dtype=np.int32)
y = arrays.empty_like(x)
ElementwiseKernel(context, "int *y, int *x", "y[i] = x[i] * 7 % 1000")(y, x)
results = [
    arrays.sum(y).get(),
    arrays.dot(x, x).get(),
    arrays.max(y).get(),
    arrays.min(y).get(),
    arrays.cumsum(x).get()[999],
    copy_if(y, "ary[i] < 10")[1].get(),
    arrays.take(y, y).get()[1],
    RadixSort(context, "int *y", key_expr="y[i]", sort_arg_names=["y"])(y)[0][0].get()[5],
]
print(*results, flush=True)
