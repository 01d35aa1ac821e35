"""rota's side of `request_python`: what peer_ray.py does, through Identity on one worker."""

import serve


def main() -> None:
    rota = serve.require("rota")
    graph = rota.Graph()
    graph.output("y", graph.op("Identity", graph.input("x", "uint8", [-1])))
    with rota.Job(graph) as job:
        model = job.model()
        serve.serve(serve.requests(lambda request: model(request)["y"].tobytes()))


if __name__ == "__main__":
    serve.run(main)
