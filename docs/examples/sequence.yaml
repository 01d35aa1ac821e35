# A sequence-parallel MLP. Each worker has a share of the weights, and then norms a share of the rows.
# The weights are small whole numbers: up is float32[4, 8], down [8, 4] and scale [4].
name: sequence
weights: sequence.safetensors
workers: 2
devices: CPU
inputs:
  - {name: x, dtype: float32, shape: [-1, 4]}
nodes:
  hidden: {Relu: {MatMul: [x, {tensor: up, shard: 1}]}}
  share:  {MatMul: [hidden, {tensor: down, shard: 0}]}
  rows:   {ReduceScatter: share}
  normed: {RMSNorm: [rows, {tensor: scale}]}
  whole:  {AllGather: normed}
outputs: {y: whole}
