"""The two examples' files and requests."""

import json
import os
import random
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "docs/examples"
GRAPHS = {
    "embeddings": EXAMPLES / "embeddings/embed.yaml",
    "generation": EXAMPLES / "generation/generate.yaml",
}
MINILM = "Xenova/all-MiniLM-L6-v2"
GPT2 = "openai-community/gpt2"
MAX_BATCH = 32
MAX_TOKENS = 16
WORDS = "the a cat dog runs sleeps on under green old house river and because today quickly"

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
sys.path += [str(path.parent) for path in GRAPHS.values()]


def sentences(count):
    """Of 4 to 16 words, and the same every time."""
    chance = random.Random(1)
    return [" ".join(chance.choices(WORDS.split(), k=chance.randint(4, 16))) for _ in range(count)]


def minilm_session(**settings):
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, value in settings.items():
        setattr(options, name, value)
    return onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model.onnx"), options)


def hidden_states(session, ids, mask, types):
    return session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": types})[0]


class Turn:
    """The requests of one turn of race.py, by number, and what became of them."""

    def __init__(self, clients, count, threads):
        self.clients = clients
        self.threads = threads  # for each of the peer's stages
        self.texts = sentences(count)
        self.answers = [[] for _ in range(count)]
        self.starts = []
        self.latencies = []

    def begin(self):
        """The numbers of the requests that idle clients send now."""
        first = len(self.starts)
        last = min(len(self.latencies) + self.clients, len(self.texts))
        self.starts += [time.perf_counter()] * (last - first)
        return range(first, last)

    def end(self, number):
        self.latencies.append(time.perf_counter() - self.starts[number])

    def is_over(self):
        return len(self.latencies) == len(self.texts)


def take_turns(play, results):
    for line in sys.stdin:
        turn = Turn(*map(int, line.split()))
        play(turn)
        seconds = time.perf_counter() - turn.starts[0]
        answers = [number for answer in turn.answers for part in answer for number in part.tolist()]
        outcome = {"seconds": seconds, "latencies": turn.latencies, "answers": answers}
        print(json.dumps(outcome), file=results, flush=True)
