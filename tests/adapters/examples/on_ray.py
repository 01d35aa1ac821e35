"""Ray's side of race.py: the examples' own code, in as many processes as in rota.

Compiled Graphs has no batching and no loops, so the driver does both. It keeps a batch in each
actor, with no delay, and shares the clients equally between those batches.
"""

import collections
import functools
import os
import sys
import types

import numpy
import ray
import work
from ray.dag import InputNode


class Embed:
    def __init__(self):
        import embed

        self.tokenizer = embed.Tokenize(work.MINILM)
        self.session = functools.cache(lambda n: work.minilm_session(intra_op_num_threads=n))
        self.mean = embed.pool

    def tokenize(self, texts):
        return [self.tokenizer([text]) for text in texts]

    def infer(self, rows, threads):
        """Rows of equal length go together, as in rota. Padding to the longest is slower."""
        groups = collections.defaultdict(list)
        for index, row in enumerate(rows):
            groups[row.ids.shape].append(index)
        results = [None] * len(rows)
        for group in groups.values():
            inputs = map(numpy.concatenate, zip(*(rows[index] for index in group), strict=True))
            states = work.hidden_states(self.session(threads), *inputs)
            for index, hidden in zip(group, states, strict=True):
                results[index] = hidden[None], rows[index].mask
        return results

    def pool(self, rows):
        return [self.mean(*row)[0] for row in rows]


class Half:
    def __init__(self, name):
        import gpt2

        self.encode = gpt2.Encode(work.GPT2)
        self.module = getattr(gpt2, name)(work.GPT2, 9, types.SimpleNamespace(device="cpu"))
        self.states = {}

    def call(self, batch, *more):
        """Arrays travel between actors, since they pickle faster than tensors."""
        import torch

        numbers, arrays, ended, threads = batch
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        for number in ended:
            del self.states[number]
        states = [self.states.setdefault(number, {}) for number in numbers]
        with torch.no_grad():
            return self.module([*map(torch.tensor, arrays)], *more, state=states)

    def front(self, batch):
        numbers, rows, *rest = batch
        rows = [self.encode(row, work.MAX_TOKENS) if type(row) is str else row for row in rows]
        return numbers, [row.numpy() for row in self.call((numbers, rows, *rest))], *rest

    def back(self, batch):
        return self.call(batch, [work.MAX_TOKENS] * len(batch[0]))


def actor(kind, *arguments):
    return ray.remote(num_cpus=0)(kind).remote(*arguments)


def embeddings():
    stages = actor(Embed)
    with InputNode() as batch:
        graph = stages.pool.bind(stages.infer.bind(stages.tokenize.bind(batch[0]), batch[1]))
    graph = graph.experimental_compile()

    def play(turn):
        waiting = []
        while not turn.is_over():
            waiting += turn.begin()
            numbers, waiting = waiting[: work.MAX_BATCH], waiting[work.MAX_BATCH :]
            vectors = ray.get(
                graph.execute([turn.texts[number] for number in numbers], turn.threads)
            )
            for number, vector in zip(numbers, vectors, strict=True):
                turn.answers[number] = [vector.copy()]
                turn.end(number)

    return play


def generation():
    front, back = actor(Half, "Front"), actor(Half, "Back")
    with InputNode() as batch:
        graph = back.back.bind(front.front.bind(batch))
    graph = graph.experimental_compile()
    ended = []

    def play(turn):
        size = min(work.MAX_BATCH, (turn.clients + 1) // 2)
        waiting, flying = [], collections.deque()
        while not turn.is_over():
            waiting += [(number, turn.texts[number]) for number in turn.begin()]
            while waiting and len(flying) < 2:
                (numbers, rows), waiting = zip(*waiting[:size], strict=True), waiting[size:]
                flying.append((numbers, graph.execute((numbers, rows, ended, turn.threads))))
                ended.clear()
            numbers, reference = flying.popleft()
            for number, (token, _, more) in zip(
                numbers, ray.get(reference, timeout=60), strict=True
            ):
                turn.answers[number].append(numpy.array(token))
                if more:
                    waiting.append((number, token))
                else:
                    ended.append(number)
                    turn.end(number)

    return play


def main():
    if os.getpid() != 1:
        sys.exit("this is for race.py to start, in namespaces of its own")
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    ray.init(
        address="local",
        include_dashboard=False,
        log_to_driver=False,
        logging_level="ERROR",
        num_cpus=len(os.sched_getaffinity(0)),
        _node_ip_address="127.0.0.1",
    )
    work.take_turns({"embeddings": embeddings, "generation": generation}[sys.argv[1]](), results)
    os._exit(0)  # The kernel ends the rest of the namespace.


if __name__ == "__main__":
    main()
