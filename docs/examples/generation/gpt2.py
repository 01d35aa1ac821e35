"""GPT-2 as the stages of generate.yaml.

Each call has a row for each request: a whole prompt at first, and then one token. The rows' tokens
pass through the weights together, and only attention is done row by row, over the request's own
keys and values.
"""

import json
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream
from torch import Tensor
from torch.nn import functional

import rota

State = dict[Any, Any]
LINEARS = ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")


def read_config(model: str) -> Any:
    return json.loads(Path(hf_hub_download(model, "config.json")).read_text())


class Encode:
    def __init__(self, model: str) -> None:
        self.tokenizer = Tokenizer.from_pretrained(model)
        self.limit = read_config(model)["n_positions"]

    def __call__(self, prompt: str, max_tokens: int) -> list[int]:
        """Refuses here what would later fail a whole batch."""
        ids: list[int] = self.tokenizer.encode(prompt).ids
        if not ids or not 0 < max_tokens <= self.limit - len(ids):
            raise rota.InvalidArgumentError(
                f"the prompt has {len(ids)} tokens and max_tokens is {max_tokens}; "
                f"each must be at least 1, and together at most {self.limit}"
            )
        return ids


class Linear:
    """On a CPU the weight is laid out for oneDNN once, which makes small batches twice as fast."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.is_packed = weight.is_cpu and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
        self.weight, self.bias = weight, bias
        if self.is_packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 8)

    def __call__(self, x: Tensor) -> Tensor:
        if self.is_packed:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return functional.linear(x, self.weight, self.bias)


class Half(torch.nn.Module):  # type: ignore[misc]
    """Some of the blocks."""

    def __init__(self, model: str, blocks: slice, others: tuple[str, ...], device: str) -> None:
        super().__init__()
        self.config = read_config(model)
        self.blocks = [f"h.{index}." for index in range(self.config["n_layer"])[blocks]]
        with safe_open(hf_hub_download(model, "model.safetensors"), "pt", device) as file:
            wanted = [name for name in file.keys() if name.startswith((*self.blocks, *others))]  # noqa: SIM118
            self.weights = {name: file.get_tensor(name) for name in wanted}
        self.linears = {
            name: Linear(self.weights.pop(name + ".weight").T, self.weights.pop(name + ".bias"))
            for name in (block + part for block in self.blocks for part in LINEARS)
        }

    def transform(self, x: Tensor, lengths: list[int], states: list[State]) -> Tensor:
        for block in self.blocks:
            mixed = self.linears[block + "attn.c_attn"](self.norm(block + "ln_1", x))
            rows = zip(mixed.split(lengths), states, strict=True)
            attended = torch.cat([self.attend(block, row, state) for row, state in rows])
            x = x + self.linears[block + "attn.c_proj"](attended)
            wide = self.linears[block + "mlp.c_fc"](self.norm(block + "ln_2", x))
            x = x + self.linears[block + "mlp.c_proj"](functional.gelu(wide, approximate="tanh"))
        for length, state in zip(lengths, states, strict=True):
            state["length"] = state.get("length", 0) + length
        return x

    def attend(self, block: str, row: Tensor, state: State) -> Tensor:
        parts = row.view(1, len(row), 3, self.config["n_head"], -1).permute(2, 0, 3, 1, 4)
        is_prompt = block not in state
        state[block] = parts[1:].clone() if is_prompt else torch.cat([state[block], parts[1:]], 3)
        heads = functional.scaled_dot_product_attention(
            parts[0], *state[block], is_causal=is_prompt
        )
        return heads.transpose(1, 2).reshape(len(row), -1)

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self.weights[name + ".weight"], self.weights[name + ".bias"]
        return functional.layer_norm(x, bias.shape, weight, bias, self.config["layer_norm_epsilon"])


class Front(Half):
    def __init__(self, model: str, split: int, stage: rota.Stage) -> None:
        super().__init__(model, slice(split), ("wte.", "wpe."), stage.device)

    def forward(self, tokens: list[Tensor], state: list[State]) -> list[Tensor]:
        lengths = [len(row) for row in tokens]
        places = [
            self.weights["wpe.weight"].narrow(0, own.get("length", 0), length)
            for length, own in zip(lengths, state, strict=True)
        ]
        x = self.weights["wte.weight"][torch.cat(tokens)] + torch.cat(places)
        return list(self.transform(x, lengths, state).split(lengths))


class Back(Half):
    def __init__(self, model: str, split: int, stage: rota.Stage) -> None:
        super().__init__(model, slice(split, None), ("wte.", "ln_f."), stage.device)
        self.head = Linear(self.weights.pop("wte.weight"))
        self.tokenizer = Tokenizer.from_pretrained(model)

    def forward(
        self, hidden: list[Tensor], max_tokens: list[int], state: list[State]
    ) -> list[tuple[list[int], str, bool]]:
        lengths = [len(row) for row in hidden]
        x = self.transform(torch.cat(hidden), lengths, state)
        lasts = torch.stack([row[-1] for row in x.split(lengths)])
        logits = self.head(self.norm("ln_f", lasts))
        return list(map(self.tell, logits.argmax(1).tolist(), max_tokens, state))

    def tell(self, token: int, max_tokens: int, state: State) -> tuple[list[int], str, bool]:
        """The token, any characters that it completes, and whether to go on."""
        state["count"] = state.get("count", 0) + 1
        text = state.setdefault("decoder", DecodeStream()).step(self.tokenizer, token) or ""
        return [token], text, state["count"] < max_tokens and token != self.config["eos_token_id"]
