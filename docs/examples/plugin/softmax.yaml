name: softmax
inputs:
  - {name: scores, dtype: float32, shape: [-1, -1]}
outputs:
  shares: {Stage: scores, plugin: softmax.so, batch: 64}
