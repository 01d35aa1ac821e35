# Streams the numbers from n down to 1, and then fails if the divisor is 0.
name: count
device: CPU:0
inputs:
  - {name: n, dtype: int64, shape: []}
  - {name: divisor, dtype: int64, shape: []}
nodes:
  loop:
    init: {left: n}
    while: {Less: [0, left]}
    nodes: {tick: {Emit: left}}
    next: {left: {Sub: [left, 1]}}
  rest: {Mod: [loop.left, divisor]}
outputs: {rest: rest}
