name: negate
inputs: [{name: x, dtype: int32, shape: [-1]}]
nodes: {y: {Neg: x}}
outputs: {y: y}
