"""What a user of PyOpenCL would write in place of a subcommand."""

import os
import sys
from pathlib import Path

import pyopencl as cl

job, path, device_name = sys.argv[1:]
devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]


def build(device):
    return cl.Program(cl.Context([device]), Path(path).read_text()).build()


if job == "build":
    program = build(next(device for device in devices if device.name.strip() == device_name))
    Path(f"{os.getpid()}.bin").write_bytes(program.binaries[0])
    print(path, *(kernel.function_name for kernel in program.all_kernels()))
    sys.exit()

for device in devices:
    print(device.name, device.version, device.max_compute_units, device.global_mem_size)
    if job == "doctor":
        kernel = build(device).mix_in
        queue = cl.CommandQueue(kernel.context)
        buffer = cl.Buffer(kernel.context, cl.mem_flags.READ_WRITE, 256)
        kernel(queue, (64,), None, buffer, buffer, cl.cltypes.uint(1), cl.cltypes.uint(1))
        cl.enqueue_copy(queue, bytearray(256), buffer)
