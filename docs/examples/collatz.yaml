# The Collatz walk from start down to 1. CPU:0 halves even numbers and CPU:1 takes the odd ones.
# Each number streams to the client as it is reached.
#   rota run collatz.yaml --input start=6
name: collatz
device: CPU:0
inputs:
  - {name: start, dtype: float64, shape: []}
nodes:
  walk:
    init: {n: start, steps: 0}
    while: {Less: [1, n]}
    nodes:
      step:
        if: {Equal: [{Mod: [n, 2]}, 0]}
        then: {Div: [n, 2]}
        else: {Add: [{Mul: [n, 3]}, 1], device: "CPU:1"}
      reached: {Emit: step}
    next: {n: step, steps: {Add: [steps, 1]}}
outputs: {steps: walk.steps}
