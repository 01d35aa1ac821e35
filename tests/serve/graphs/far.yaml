# On a worker of its own, under a name that needs escaping wherever it goes.
name: 'far "a\way"/é'
inputs: [{name: x, dtype: int32, shape: []}]
nodes: {y: {Mod: [7, x], device: "CPU:1"}}
outputs: {y: y}
