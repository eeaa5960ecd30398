"""ONNX Runtime gives an exported network's logits."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT

TRAIN = "train --device cpu --samples 600 --batch 20 --test 10 --filters 6 --head 7,5 -o model"


def check(ndlab, model, setting=""):
    ndlab(f"export {model} -o model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    ndlab(f"sample {setting} -n 120 -o pairs.npz")
    rows = [json.loads(row) for row in ndlab(f"classify {model} pairs.npz --json").splitlines()]
    found = session.run(["score", "logit"], {"bits": np.load("pairs.npz")["X"].reshape(len(rows), -1)})
    assert found[1].std() > 0.01
    for name, values in zip(["score", "logit"], found, strict=True):
        np.testing.assert_allclose(values, [row[name] for row in rows], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("model", ["speck32-5r", "speck32-5r-gohr"])
def test_built_in_networks(ndlab, model):
    check(ndlab, model)


@pytest.mark.parametrize(
    ("setting", "shape"),
    [
        ("--cipher simon32/64", "--kernel 5 --dilation 3 --padding circular --depth 2"),
        ("--cipher speck128/128 --rounds 2", "--kernel 7"),
        ("--cipher speck96/96 --rounds 2", "--inputs \"x - y', 5, (x + x') >>> 9\""),
        ("--cipher speck64/128", "--inputs deep --stem heaviside"),
        ("--cipher skinny64/64", "--inputs rows --depth 0"),
        ("--rounds 3", "--network dbitnet"),
        ("--rounds 3", "--pairs 4 --padding circular"),
        ("--rounds 3", "--pairs 3 --inputs raw"),
    ],
)
def test_every_kind_of_layer_and_input(ndlab, setting, shape):
    ndlab(f"{TRAIN} {setting} {shape}")
    check(ndlab, "model", setting)


def test_the_papers_network(ndlab):
    shutil.copy(ROOT / "tests/fixtures/import/paper.pth", ".")
    ndlab("import paper.pth --rounds 5 --test 10 --device cpu -o model")
    check(ndlab, "model")
