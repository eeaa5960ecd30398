"""Arrays as numpy saves and loads them, and the guide's round trip."""

import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

# More than are read at a time.
WORDS = np.random.default_rng(1).integers(0, 1 << 16, (9000, 4))
BITS = (WORDS[:, :, None] >> np.arange(15, -1, -1) & 1).reshape(-1, 64)
LABELS = WORDS[:, 0] & 1
ARRAYS = {
    "bits": BITS.astype("u1"),
    "booleans": BITS.astype(bool),
    "bits as floats": BITS.astype("f4"),
    "half floats": BITS.astype("f2"),
    "words": WORDS.astype("u2"),
    "signed words": WORDS.astype("i2"),
    "big-endian words": WORDS.astype(">u4"),
    "words as floats": WORDS.astype("f8"),
    "a row for each word": WORDS.T,
    "blocks": (WORDS[:, ::2] << 16 | WORDS[:, 1::2]).astype("u4"),
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ARRAYS)
def test_pairs_are_read_from_any_array(ndlab, name, order):
    pairs = np.array(ARRAYS[name], order=order)
    np.save("X.npy", pairs)
    np.save("Y.npy", LABELS.astype("f4")[:, None])
    np.savez("plain.npz", pairs, LABELS)
    np.savez_compressed("small.npz", y=LABELS == 1, keys=np.arange(3), x=pairs)
    for files in ["X.npy --labels Y.npy", "plain.npz", "small.npz"]:
        ndlab(f"classify speck32-5r-gohr {files} --words --force -o out.npz")
        with np.load("out.npz") as out:
            assert np.array_equal(out["X"], WORDS) and np.array_equal(out["Y"], LABELS)


def test_scores_are_the_same_in_each_format(ndlab):
    np.save("X.npy", WORDS)
    for name in ["out.npy", "out.npz", "out.txt"]:
        ndlab(f"classify speck32-5r-gohr X.npy -o {name}")
    out, text = np.load("out.npz"), np.loadtxt("out.txt", usecols=(2, 3), dtype="f4")
    assert out.files == ["X", "score", "logit"] and out["X"].dtype == "u1" and np.array_equal(out["X"], BITS)
    assert np.array_equal(np.load("out.npy"), out["score"]) and np.array_equal(text.T, [out["score"], out["logit"]])


def test_the_guide_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) >= 3
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)
