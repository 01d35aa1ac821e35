"""Greedy text from GPT-2, for several prompts at once. Usage: generate.py [PROMPT]..."""

import sys
from pathlib import Path

import rota

PROMPTS = ["The capital of France is", "Once upon a time,", "A scheduler is a program that"]
MAX_TOKENS = 24


def main() -> None:
    prompts = sys.argv[1:] or PROMPTS
    with rota.Job(Path(__file__).with_suffix(".yaml")) as job:
        requests = [job.model().start(prompt, MAX_TOKENS) for prompt in prompts]
        for prompt, request in zip(prompts, requests, strict=True):
            print(prompt, end="", flush=True)
            for stream, value in request:
                if stream == "decode.text_output":
                    print(value.item().decode(), end="", flush=True)
            print("\n")


if __name__ == "__main__":
    main()
