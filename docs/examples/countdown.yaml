# while (0 < n) { emit n; n = n - 1 }, with the subtraction on a second worker.
name: countdown
inputs:
  - {name: start, dtype: int32, shape: []}
nodes:
  - {name: first, op: Enter, inputs: [start], frame: down, device: CPU:0}
  - {name: n, op: Merge, inputs: [first, again]}
  - {name: zero, op: Const, dtype: int32, value: 0, inputs: [^n]}
  - {name: positive, op: Less, inputs: [zero, n]}
  - {name: go, op: LoopCond, inputs: [positive]}
  - {name: fork, op: Switch, inputs: [n, go]}
  - {name: tick, op: Emit, inputs: ["fork:1"]}
  - {name: one, op: Const, dtype: int32, value: 1, inputs: [^tick], device: CPU:1}
  - {name: fewer, op: Sub, inputs: [tick, one], device: CPU:1}
  - {name: again, op: NextIteration, inputs: [fewer]}
  - {name: last, op: Exit, inputs: ["fork:0"]}
outputs: {end: last}
