name: generate
device: CPU:0
inputs:
  - {name: text_input, dtype: bytes, shape: []}
  - {name: max_tokens, dtype: int64, shape: []}
nodes:
  encoded:
    Stage: [text_input, max_tokens]
    python: gpt2.py:Encode
    options: {model: &model openai-community/gpt2}
    dtype: int64
    shape: [-1]
  decode:
    init: {tokens: encoded, count: 0, more: true}
    while: more
    nodes:
      front:
        Stage: tokens
        python: gpt2.py:Front
        # The output layer weighs as much as five blocks, so this takes nine of the twelve.
        options: &split {model: *model, split: 9}
        dtype: float32
        shape: [-1, 768]
        batch: 32
        stack: false
      back:
        Stage: [front, max_tokens]
        python: gpt2.py:Back
        options: *split
        outputs:
          - {name: token, dtype: int64, shape: [1]}
          - {name: text, dtype: bytes, shape: []}
          - {name: more, dtype: bool, shape: []}
        batch: 32
        stack: false
        device: CPU:1
      token: {Emit: back.token}
      text_output: {Emit: back.text}
    next: {tokens: token, count: {Add: [count, 1]}, more: back.more}
outputs: {count: decode.count}
