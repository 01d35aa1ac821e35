name: embed
inputs:
  - {name: text, dtype: bytes, shape: [-1]}
nodes:
  tokens:
    Stage: text
    python: embed.py:Tokenize
    options: {model: Xenova/all-MiniLM-L6-v2}
  hidden:
    Stage: [tokens.ids, tokens.mask, tokens.types]
    onnx: hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx
    batch: 32
outputs:
  vectors: {Stage: [hidden, tokens.mask], python: embed.py:pool}
