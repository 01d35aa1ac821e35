# An AllReduce in a loop, on any number of workers. Each adds 1 to the total, and the sum of their
# results is the next total, until it reaches the limit. CPU:0 streams each sum to the client.
#   rota run growth.yaml --input limit=100 --workers 3
name: growth
workers: 2
inputs:
  - {name: limit, dtype: int32, shape: []}
nodes:
  grow:
    devices: CPU
    init: {total: 1}
    while: {Less: [total, limit]}
    nodes:
      sum: {AllReduce: {Add: [total, 1]}}
      sums: {Emit: sum, device: "CPU:0"}
    next: {total: sum}
outputs: {total: grow.total}
