"""Sentence embeddings. Usage: embed.py [SENTENCE]..."""

import sys
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy
from numpy.typing import NDArray

import rota

SENTENCES = ["A cat sleeps on the sofa.", "The kitten naps on a couch.", "Interest rates fell."]


class Tokens(NamedTuple):
    ids: Annotated[NDArray[numpy.int64], "int64[-1, -1]"]
    mask: Annotated[NDArray[numpy.int64], "int64[-1, -1]"]
    types: Annotated[NDArray[numpy.int64], "int64[-1, -1]"]


class Tokenize:
    def __init__(self, model: str, max_length: int = 256) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_pretrained(model)
        self.tokenizer.enable_truncation(max_length)
        # Requests are batched if their lengths are equal, so round those up a little.
        self.tokenizer.enable_padding(pad_to_multiple_of=4)

    def __call__(self, text: list[str]) -> Tokens:
        if not text:
            raise rota.InvalidArgumentError("there is no sentence")
        rows = [(e.ids, e.attention_mask, e.type_ids) for e in self.tokenizer.encode_batch(text)]
        return Tokens(*numpy.array(rows, numpy.int64).swapaxes(0, 1))


def pool(hidden: NDArray[Any], mask: NDArray[Any]) -> Annotated[NDArray[Any], "float32[-1, 384]"]:
    """The mean of each sentence's tokens, scaled to length 1."""
    total = (mask[:, None].astype(numpy.float32) @ hidden)[:, 0]
    return numpy.asarray(total / numpy.sqrt((total * total).sum(axis=1, keepdims=True)))


def main() -> None:
    sentences = sys.argv[1:] or SENTENCES
    with rota.Job(Path(__file__).with_suffix(".yaml")) as job:
        vectors = numpy.asarray(job.model()(sentences)["vectors"])
    for sentence, likeness in zip(sentences, vectors @ vectors[0], strict=True):
        print(f"{likeness:5.2f}  {sentence}")


if __name__ == "__main__":
    main()
