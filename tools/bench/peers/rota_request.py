"""rota's side of `request_python`: what peer_ray.py does, through a stage of Python."""

import serve


def forward(value: object) -> object:
    return value


def main() -> None:
    rota = serve.require("rota")
    graph = rota.Graph()
    x = graph.input("x", "uint8", [-1])
    graph.output("y", graph.stage(forward, x, dtype="uint8", shape=[-1]))
    with rota.Job(graph) as job:
        model = job.model()
        serve.serve(serve.requests(lambda request: model(request)["y"].tobytes()))


if __name__ == "__main__":
    serve.run(main)
