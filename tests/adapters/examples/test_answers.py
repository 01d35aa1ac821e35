"""The examples, with the real models, beside their references. It downloads 600 MB.

Run it with pytest, where rota, transformers and the examples' requirements are installed.
"""

import numpy
import pytest
import torch
import transformers
import work

import rota


def test_embeddings_equal_onnx_runtime_called_directly():
    tokenize = transformers.AutoTokenizer.from_pretrained(work.MINILM)
    session = work.minilm_session()
    texts = [[sentence] for sentence in work.sentences(80)] + [["Né à Zürich", "", "word " * 999]]
    with rota.Job(work.GRAPHS["embeddings"]) as job:
        results = [request.result() for request in [*map(job.model().start, texts)]]
    for sentences, result in zip(texts, results, strict=True):
        for sentence, vector in zip(sentences, numpy.asarray(result["vectors"]), strict=True):
            tokens = tokenize(sentence, truncation=True, max_length=256, return_tensors="np")
            ids = tokens["input_ids"]
            mean = work.hidden_states(session, ids, ids * 0 + 1, ids * 0)[0].mean(axis=0)
            assert numpy.abs(vector - mean / numpy.linalg.norm(mean)).max() < 1e-6


def test_tokens_equal_the_greedy_output_of_transformers():
    tokenize = transformers.AutoTokenizer.from_pretrained(work.GPT2)
    reference = transformers.AutoModelForCausalLM.from_pretrained(work.GPT2)
    prompts = ["Hi", "こんにちは、", "Thanks for reading.\n\nFollow me", *work.sentences(3)]
    with rota.Job(work.GRAPHS["generation"]) as job:
        model = job.model()
        requests = [model.start(prompt, 8 + 3 * i) for i, prompt in enumerate(prompts)]
        with pytest.raises(rota.InvalidArgumentError, match="together at most 1024"):
            model("Hi", 1024)
        streams = [[(name, value.item()) for name, value in request] for request in requests]
    for i, (prompt, stream) in enumerate(zip(prompts, streams, strict=True)):
        ids = torch.tensor([tokenize.encode(prompt)])
        whole = reference.generate(ids, max_new_tokens=8 + 3 * i, do_sample=False)
        expected = whole[0, ids.shape[1] :].tolist()
        assert [value for name, value in stream if name == "decode.token"] == expected
        text = b"".join(value for name, value in stream if name != "decode.token").decode()
        assert text == tokenize.decode(expected, skip_special_tokens=False).rstrip("\ufffd")
