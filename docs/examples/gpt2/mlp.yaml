# The MLP block of GPT-2's first layer, on any number of workers. Each holds some of the hidden
# units: its columns of c_fc, and the same rows of c_proj. One AllReduce adds up their shares.
#   rota run mlp.yaml --input x=@x.npy --workers 3 --cpu
name: gpt2_mlp
weights: model.safetensors
workers: 2
devices: GPU
inputs:
  - {name: x, dtype: float32, shape: [-1, 768]}
nodes:
  normed: {LayerNorm: [x, {tensor: h.0.ln_2.weight}, {tensor: h.0.ln_2.bias}]}
  up:     {MatMul: [normed, {tensor: h.0.mlp.c_fc.weight, shard: 1}]}
  hidden: {Gelu: {Add: [up, {tensor: h.0.mlp.c_fc.bias, shard: 0}]}, approximate: true}
  share:  {MatMul: [hidden, {tensor: h.0.mlp.c_proj.weight, shard: 0}]}
  down:   {AllReduce: share}
outputs:
  y: {Add: [{Add: [down, {tensor: h.0.mlp.c_proj.bias}]}, x], device: "GPU:0"}
