#!/usr/bin/env python3
"""Fetches GPT-2's weights, runs mlp.yaml on rota, and checks the result against NumPy.

Exit status: 0 if the results match, 1 if not or if rota failed, 2 for bad usage, and 3 if the
weights could not be downloaded.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

MODEL = "openai-community/gpt2"
GRAPH = Path(__file__).with_name("mlp.yaml")
WIDTH = 768
EPSILON = 1e-5
TOKENS = 8
MAX_WORKERS = 256
TOLERANCE = 1e-5  # of the largest output; float32 rounding alone stays under 1e-6
DOWNLOAD_FAILED = 3


def run_numpy(weights: Path, x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The whole block, unsharded and in float64."""

    def weight(tensor: str) -> NDArray[np.float64]:
        with safe_open(weights, framework="numpy") as file:
            return np.asarray(file.get_tensor(f"h.0.{tensor}"), dtype=np.float64)

    h = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
    h = h * weight("ln_2.weight") + weight("ln_2.bias")
    h = h @ weight("mlp.c_fc.weight") + weight("mlp.c_fc.bias")
    h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
    return np.asarray(x + h @ weight("mlp.c_proj.weight") + weight("mlp.c_proj.bias"))


def run_rota(
    rota: str, options: list[str], weights: Path, x: NDArray[np.float32]
) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as folder:
        # The graph looks for its weights in its own folder.
        graph, x_path = shutil.copy(GRAPH, folder), Path(folder, "x.npy")
        Path(folder, "model.safetensors").symlink_to(weights)
        np.save(x_path, x)
        command = [rota, "run", graph, "--input", f"x=@{x_path}", *options]
        try:
            output = subprocess.check_output(command)
        except OSError as error:
            sys.exit(f"cannot run {rota}: {error.strerror}; install rota or pass --rota PATH")
        except subprocess.CalledProcessError as error:
            sys.exit(f"rota run failed with status {error.returncode}")
    return np.array(json.loads(output)["y"], dtype=np.float64)


def download_weights() -> Path:
    try:
        return Path(hf_hub_download(MODEL, "model.safetensors"))
    except Exception as error:  # The hub's client passes on its HTTP library's own types.
        print(f"cannot download {MODEL}: {error}\nTry --weights FILE.", file=sys.stderr)
        sys.exit(DOWNLOAD_FAILED)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--workers", type=int, default=2, metavar="N", help="default: 2")
    add("--gpu", action="store_true", help="run on GPUs, not on CPUs in their place")
    add("--weights", type=Path, metavar="FILE", help=f"default: download {MODEL}'s safetensors")
    add("--rota", default="rota", metavar="PATH", help="the rota command")
    arguments = parser.parse_args()
    if not 1 <= arguments.workers <= MAX_WORKERS:
        parser.error(f"--workers must be from 1 to {MAX_WORKERS}")
    if arguments.weights and not arguments.weights.is_file():
        parser.error(f"--weights: no file {arguments.weights}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    weights = (arguments.weights or download_weights()).absolute()
    options = ["--workers", str(arguments.workers)] + ([] if arguments.gpu else ["--cpu"])
    x = np.random.default_rng(0).standard_normal((TOKENS, WIDTH), dtype=np.float32)
    found = run_rota(arguments.rota, options, weights, x)
    expected = run_numpy(weights, x.astype(np.float64))
    if found.shape != expected.shape:
        sys.exit(f"rota gave shape {found.shape}, expected {expected.shape}")
    error, largest = np.abs(found - expected).max(), np.abs(expected).max()
    matches = error <= TOLERANCE * largest
    print(
        f"workers: {arguments.workers}, largest error {error:.2g} "
        f"in outputs up to {largest:.3g}: {'matches' if matches else 'DIFFERS from'} NumPy"
    )
    return 0 if matches else 1


if __name__ == "__main__":
    sys.exit(main())
