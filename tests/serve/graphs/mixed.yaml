# Gives its inputs back.
name: mixed
inputs:
  - {name: text, dtype: bytes, shape: [-1]}
  - {name: flag, dtype: bool, shape: []}
  - {name: half, dtype: float16, shape: [-1, 2]}
outputs: {text: text, flag: flag, half: half}
