"""What the PyOpenCL baselines share. child.ts has the protocol."""

import sys
import traceback

import pyopencl as cl

WIDTH = 64


def samples(array):
    stride = len(array) // WIDTH
    return array[stride - 1 :: stride]


def find_device(platform_name, device_name):
    for platform in cl.get_platforms():
        if platform.name.strip() == platform_name:
            for device in platform.get_devices():
                if device.name.strip() == device_name:
                    return device
    sys.exit(f"PyOpenCL finds no device '{device_name}' on '{platform_name}'.")


def serve(run_round):
    """`run_round(name, count, size)` gives the seconds and the result. If it fails, there is no result."""
    print("PyOpenCL", cl.VERSION_TEXT, flush=True)
    for request in sys.stdin:
        name, count, size = request.split()
        try:
            seconds, words = run_round(name, int(count), int(size))
            print(seconds, *words.tolist(), flush=True)
        except Exception:
            traceback.print_exc()
            print(0, flush=True)
