"""The PyTorch baseline of bench.ts. It reads a case as JSON, and prints the seconds of one step."""

import json
import sys
import time

import torch


def loop(lengths):
    source = torch.zeros(lengths[0], device="cuda")
    torch.cuda.synchronize()
    began, x = time.perf_counter(), source
    for length in lengths:
        x = x[:length] + 1 if length < len(x) else x + 1
    assert x[0].item() == len(lengths)
    return (time.perf_counter() - began) / len(lengths)


def pairs(length, count):
    x = torch.ones(length, device="cuda")
    began = time.perf_counter()
    for _ in range(count):
        assert (x + 1).sum().item() == 2 * length
    return (time.perf_counter() - began) / count


pairs(8, 1)
print("ready", flush=True)
for line in sys.stdin:
    name, *arguments = json.loads(line)
    print({"loop": loop, "pairs": pairs}[name](*arguments), flush=True)
