#!/usr/bin/env python3
"""Throughput of Gohr's network in PyTorch and JAX, and of DBitNet in PyTorch: our benchmarks' peers.

    peer.py [--depth 10 | --dbitnet] [--batch 5000] VARIANT...

Each variant trains with Adam on bits that already lie on the device (so data generation is free
for the peer), then classifies. Variants compile side by side and are timed one at a time.
Prints one JSON line a variant. Without a GPU, `eager` and `compile` run on the CPU.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing as mp
import os
import statistics
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multiprocessing.synchronize import Barrier, Lock

    from jax import Array
    from torch import Tensor

Job = Callable[[], object]
# Jobs by name with their samples, a job that waits for the device, and what must stay alive.
Jobs = tuple[dict[str, tuple[Job, int]], Job, object]

VARIANTS = {
    "eager": "PyTorch Conv1d, float32: what the published code does",
    "graph": "PyTorch, bf16, channels last, whole step in one CUDA graph",
    "compile": "torch.compile, bf16 on a GPU, channels last, whole step in one CUDA graph",
    "compile-mm": "as compile, each convolution written as one matrix product",
    "jax": "JAX/XLA, bf16, 20 steps a call",
    "jax-mm": "as jax, each convolution written as one matrix product",
}


def torch_jobs(variant: str, depth: int | None, batch: int) -> Jobs:
    """With no depth, of DBitNet on 64 bits."""
    import torch
    from torch import nn
    from torch.nn import functional as F

    gpu = torch.cuda.is_available()
    device = "cuda" if gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    tuned = variant != "eager"

    class ProductConv(nn.Module):
        def __init__(self, inputs: int, width: int) -> None:
            super().__init__()
            self.width = width
            self.linear = nn.Linear(inputs * width, 32, bias=False)
            self.norm = nn.BatchNorm1d(32)

        def forward(self, x: Tensor) -> Tensor:
            if self.width == 3:
                padded = F.pad(x, (0, 0, 1, 1))
                x = torch.cat([padded[:, :-2], x, padded[:, 2:]], 2)
            return F.relu(self.norm(self.linear(x.flatten(0, 1)))).view(-1, 16, 32)

    def conv(inputs: int, width: int) -> nn.Module:
        if variant.endswith("-mm"):
            return ProductConv(inputs, width)
        if tuned:
            layer = nn.Conv2d(inputs, 32, (1, width), padding=(0, width // 2), bias=False)
            return nn.Sequential(layer, nn.BatchNorm2d(32), nn.ReLU())
        return nn.Sequential(nn.Conv1d(inputs, 32, width, padding=width // 2), nn.BatchNorm1d(32), nn.ReLU())

    class Net(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.stem = conv(4, 1)
            self.blocks = nn.ModuleList(nn.Sequential(conv(32, 3), conv(32, 3)) for _ in range(depth or 0))
            self.head = nn.Sequential(
                nn.Linear(512, 64),
                nn.BatchNorm1d(64),
                nn.ReLU(),
                nn.Linear(64, 64),
                nn.BatchNorm1d(64),
                nn.ReLU(),
                nn.Linear(64, 1),
            )

        def forward(self, x: Tensor) -> Tensor:
            x = self.stem(x)
            for block in self.blocks:
                x = x + block(x)
            if x.dim() == 4:
                x = x.permute(0, 2, 3, 1)
            return torch.sigmoid(self.head(x.flatten(1)).float()).squeeze(1)

    class TwoTaps(nn.Module):
        """A convolution, ReLU and batch norm. With a dilation of 1 it is causal, and adds its input."""

        def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
            super().__init__()
            self.dilation = dilation
            self.norm = nn.BatchNorm2d(outputs) if tuned and not variant.endswith("-mm") else nn.BatchNorm1d(outputs)
            if variant.endswith("-mm"):
                self.layer = nn.Linear(2 * inputs, outputs)
            elif tuned:
                self.layer = nn.Conv2d(inputs, outputs, (1, 2), dilation=(1, dilation))
            else:
                self.layer = nn.Conv1d(inputs, outputs, 2, dilation=dilation)

        def forward(self, x: Tensor) -> Tensor:
            is_causal, is_product = self.dilation == 1, variant.endswith("-mm")
            y = F.pad(x, (0, 0, 1, 0) if is_product else (1, 0)) if is_causal else x
            if is_product:
                y = torch.cat([y[:, : -self.dilation], y[:, self.dilation :]], 2)
            y = F.relu(self.layer(y)) + x if is_causal else F.relu(self.layer(y))
            return self.norm(y.flatten(0, 1)).view(y.shape) if is_product else self.norm(y)

    class DBitNet(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            stages = [(1, 32, 31), (32, 48, 15), (48, 64, 7), (64, 80, 3)]
            self.tower = nn.Sequential(*(nn.Sequential(TwoTaps(i, o, d), TwoTaps(o, o, 1)) for i, o, d in stages))
            widths = [(640, 256), (256, 256), (256, 64)]
            dense = (nn.Sequential(nn.Linear(i, o, bias=not tuned), nn.BatchNorm1d(o), nn.ReLU()) for i, o in widths)
            self.head = nn.Sequential(*dense, nn.Linear(64, 1))

        def forward(self, x: Tensor) -> Tensor:
            x = self.tower(x)
            if x.dim() == 4:
                x = x.permute(0, 2, 3, 1)
            return torch.sigmoid(self.head(x.flatten(1)).float()).squeeze(1)

    def bits(count: int) -> Tensor:
        x = torch.randint(0, 2, (count, 64, 1) if depth is None else (count, 16, 4), device=device).float()
        if variant.endswith("-mm"):
            return x
        return x.unsqueeze(1).permute(0, 3, 1, 2) if tuned else x.transpose(1, 2).contiguous()

    def captured(job: Job) -> Job:
        if not (gpu and tuned):
            return job
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            for _ in range(3):
                job()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            job()
        return graph.replay

    def build() -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
        net = (DBitNet() if depth is None else Net()).to(device)
        if tuned:
            net = net.to(memory_format=torch.channels_last)
        mode = "max-autotune-no-cudagraphs" if gpu else None
        return net, torch.compile(net, mode=mode) if variant.startswith("compile") else net

    def precision() -> torch.autocast:
        return torch.autocast(device, torch.bfloat16, enabled=tuned and gpu, cache_enabled=False)

    net, forward = build()
    adam = torch.optim.Adam(net.parameters(), 1e-3, weight_decay=1e-5, fused=True, capturable=gpu and tuned)
    x, y = bits(batch), torch.randint(0, 2, (batch,), device=device).float()

    def train() -> None:
        adam.zero_grad()
        with precision():
            loss = F.mse_loss(forward(x), y)
        loss.backward()
        adam.step()

    frozen, frozen_forward = build()
    frozen.eval()
    many = bits(2**18 if gpu else 2**11)

    def infer() -> None:
        with torch.no_grad(), precision():
            frozen_forward(many)

    wait = torch.cuda.synchronize if gpu else lambda: None
    keep = (net, adam, x, y, frozen, many)  # a captured graph holds no reference to its tensors
    return {"train": (captured(train), batch), "infer": (captured(infer), len(many))}, wait, keep


def jax_jobs(variant: str, depth: int, batch: int) -> Jobs:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp
    import optax

    key = jax.random.key(0)
    shapes = [(1, 4, 32)] + [(3, 32, 32)] * (2 * depth) + [(512, 64), (64, 64), (64, 1)]
    params = [(0.1 * jax.random.normal(key, s), jnp.ones(s[-1]), jnp.zeros(s[-1])) for s in shapes]

    def layer(x: Array, param: tuple[Array, ...], training: bool) -> Array:
        w, scale, shift = param
        w = w.astype(jnp.bfloat16)
        if w.ndim == 2:
            x = x @ w
        elif variant.endswith("-mm"):
            if len(w) == 3:
                padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
                x = jnp.concatenate([padded[:, :-2], x, padded[:, 2:]], 2)
            x = x @ w.reshape(-1, 32)
        else:
            x = jax.lax.conv_general_dilated(x, w, (1,), "SAME", dimension_numbers=("NWC", "WIO", "NWC"))
        x = x.astype(jnp.float32)
        if training:
            axes = tuple(range(x.ndim - 1))
            mean = x.mean(axes)
            x = (x - mean) * jax.lax.rsqrt(jnp.maximum((x * x).mean(axes) - mean * mean, 0) + 1e-3)
        return jax.nn.relu(x * scale + shift).astype(jnp.bfloat16)

    def forward(params: list[tuple[Array, ...]], x: Array, training: bool) -> Array:
        x = layer(x, params[0], training)
        for i in range(depth):
            x = x + layer(layer(x, params[1 + 2 * i], training), params[2 + 2 * i], training)
        x = layer(layer(x.reshape(len(x), -1), params[-3], training), params[-2], training)
        return jax.nn.sigmoid(x.astype(jnp.float32) @ params[-1][0] + params[-1][2])[:, 0]

    steps = 20
    adam = optax.adam(1e-3)
    xs = jax.random.bernoulli(key, 0.5, (steps, batch, 16, 4)).astype(jnp.bfloat16)
    ys = jax.random.bernoulli(key, 0.5, (steps, batch)).astype(jnp.float32)
    many = jax.random.bernoulli(key, 0.5, (2**18, 16, 4)).astype(jnp.bfloat16)

    def step(state: tuple[Any, Any], data: tuple[Array, Array]) -> tuple[tuple[Any, Any], None]:
        params, moments = state
        grads = jax.grad(lambda p: ((forward(p, data[0], True) - data[1]) ** 2).mean())(params)
        updates, moments = adam.update(grads, moments)
        return (optax.apply_updates(params, updates), moments), None

    run = jax.jit(lambda state, xs, ys: jax.lax.scan(step, state, (xs, ys))[0])
    classify = jax.jit(lambda params, x: forward(params, x, False))
    live = {"state": (params, adam.init(params))}

    def train() -> None:
        live["state"] = run(live["state"], xs, ys)

    def infer() -> None:
        live["scores"] = classify(params, many)

    return {"train": (train, steps * batch), "infer": (infer, len(many))}, lambda: jax.block_until_ready(live), live


def rate(job: Job, samples: int, wait: Job) -> int:
    """Median samples a second over five spells of about half a second."""
    start = time.perf_counter()
    job()
    wait()
    calls = max(2, int(0.5 / (time.perf_counter() - start)))
    rates = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        wait()
        rates.append(calls * samples / (time.perf_counter() - start))
    return round(statistics.median(rates))


def measure(variant: str, args: argparse.Namespace, compiled: Barrier, turn: Lock) -> None:
    start = time.perf_counter()
    try:
        depth = None if args.dbitnet else args.depth
        is_jax = variant.startswith("jax")
        jobs, wait, _keep = (
            jax_jobs(variant, args.depth, args.batch) if is_jax else torch_jobs(variant, depth, args.batch)
        )
        for job, _ in jobs.values():
            job()
            job()
        wait()
        result = {"variant": variant, "depth": depth, "startup_s": round(time.perf_counter() - start, 1)}
    finally:
        compiled.wait()
    with turn:
        result |= {f"{name}_samples_per_s": rate(job, samples, wait) for name, (job, samples) in jobs.items()}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    listing = "\n".join(f"  {name:11}{text}" for name, text in VARIANTS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--depth", type=int, default=10)
    parser.add_argument("--dbitnet", action="store_true")
    parser.add_argument("--batch", type=int, default=5000)
    parser.add_argument("variants", nargs="+", choices=VARIANTS, metavar="VARIANT")
    args = parser.parse_args()
    if args.dbitnet and any(variant.startswith("jax") for variant in args.variants):
        parser.error("DBitNet has no JAX variant")
    context = mp.get_context("spawn")
    compiled, turn = context.Barrier(len(args.variants)), context.Lock()
    workers = [context.Process(target=measure, args=(v, args, compiled, turn)) for v in args.variants]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    raise SystemExit(any(worker.exitcode for worker in workers))
