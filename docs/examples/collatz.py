import rota

graph = rota.Graph("collatz", device="CPU:0")


def step(n: rota.Value, steps: rota.Value) -> tuple[rota.Value, rota.Value]:
    with graph.on("CPU:1"):  # a second worker process
        n = graph.cond(n % 2 == 0, lambda: n / 2, lambda: 3 * n + 1)
    return graph.emit(n), steps + 1


_, steps = graph.while_loop(lambda n, _: n > 1, step, (graph.input("start", "float64"), 0))
graph.output("steps", steps)

with rota.Job(graph) as job:
    request = job.model().start(6)  # the whole loop runs in the workers
    print([value.item() for _, value in request], request.result()["steps"].item())
