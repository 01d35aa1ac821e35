# Two workers each multiply x by a matrix of their own, then add up their results.
#   rota run halves.yaml --input x='[[1,2]]'
name: halves
inputs:
  - {name: x, dtype: float32, shape: [-1, 2]}     # -1: any size
nodes:
  - {name: w0, op: Const, dtype: float32, value: [[1, 0], [0, 1]], device: "/device:CPU:0"}
  - {name: w1, op: Const, dtype: float32, value: [[0, 2], [2, 0]], device: "/device:CPU:1"}
  - {name: p0, op: MatMul, inputs: [x, w0], device: "/device:CPU:0"}
  - {name: p1, op: MatMul, inputs: [x, w1], device: "/device:CPU:1"}
  - {name: s0, op: AllReduce, inputs: [p0], instance: total, device: "/device:CPU:0"}
  - {name: s1, op: AllReduce, inputs: [p1], instance: total, device: "/device:CPU:1"}
outputs: {y: s0}
