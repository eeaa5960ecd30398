#!/usr/bin/env python3
"""Writes a network of Gohr's shape as ONNX, for timing ONNX Runtime Web: to_onnx.py MODEL FOLDER

Batch norm is folded in. `plain.onnx` reads [pair, word, position]. `tall.onnx` reads [1, word, pair, position],
which makes each convolution one large matrix product.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors import safe_open


def convert(path: str, is_tall: bool) -> onnx.ModelProto:
    file = safe_open(path, "np")
    architecture = json.loads(file.metadata()["ndlab"])["header"]["architecture"]
    tower, head = 1 + 2 * architecture["shape"]["depth"], len(architecture["shape"]["head"])
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def add(kind: str, *inputs: str | np.ndarray, **attributes: list[int]) -> str:
        names = [f"c{len(nodes)}.{at}" if isinstance(value, np.ndarray) else value for at, value in enumerate(inputs)]
        arrays = [(value, name) for value, name in zip(inputs, names, strict=True) if isinstance(value, np.ndarray)]
        constants.extend(numpy_helper.from_array(value, name) for value, name in arrays)
        nodes.append(helper.make_node(kind, names, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    results = ["bits"]
    for layer in range(tower + head):
        parts = ["kernel", "gamma", "beta", "mean", "variance"]
        kernel, gamma, beta, mean, variance = (file.get_tensor(f"layers.{layer}.{part}") for part in parts)
        scale = gamma / np.sqrt(variance + np.float32(architecture["epsilon"]))
        kernel, bias, value = kernel * scale, beta - mean * scale, results[-1]
        if layer < tower:
            weights, reach = kernel.transpose(2, 1, 0), len(kernel) // 2
            pads = [0, reach, 0, reach] if is_tall else [reach, reach]
            value = add("Relu", add("Conv", value, weights[:, :, None] if is_tall else weights, bias, pads=pads))
            results.append(add("Add", value, results[-2]) if layer > 0 and layer % 2 == 0 else value)
            continue
        if layer == tower:
            value = add("Transpose", value, perm=[0, 2, 3, 1] if is_tall else [0, 2, 1])
            value = add("Reshape", value, np.array([-1, kernel.shape[1]]))
        results.append(add("Relu", add("Gemm", value, kernel[0], bias)))
    logits = add("Gemm", results[-1], file.get_tensor("output.kernel")[0], file.get_tensor("output.bias"))
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in ["bits", logits]]
    graph = helper.make_graph(nodes, "gohr", *ends, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    for name in ["plain", "tall"]:
        onnx.save(convert(sys.argv[1], name == "tall"), Path(sys.argv[2]) / f"{name}.onnx")
