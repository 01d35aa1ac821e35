# A loop through three hosts that never ends, and says once that it has got going.
name: forever
device: CPU:0
nodes:
  loop:
    init: {n: 1.0}
    while: {Less: [0, n]}
    nodes:
      there: {Add: [n, 1], device: /task:1/cpu:0}
      said:
        if: {Equal: [n, 10]}
        then: {Emit: n}
        else: n
    next: {n: {Identity: there, device: /task:2/cpu:0}}
outputs: {n: loop.n}
