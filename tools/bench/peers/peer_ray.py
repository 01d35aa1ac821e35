"""Ray Compiled Graphs: requests through a chain of worker processes.

Usage: peer_ray.py STAGES

`rota bench` starts it as the first process of new namespaces, so Ray sees no network and ends
when it does.
"""

import os
import sys
from typing import Any

import serve


class Stage:
    def forward(self, value: bytes) -> bytes:
        return value


def compile_chain(ray: Any, stages: int) -> Any:
    actor = ray.remote(num_cpus=0)(Stage)
    with serve.require("ray.dag").InputNode() as node:
        for _ in range(stages):
            node = actor.remote().forward.bind(node)
    return node.experimental_compile()


def main() -> None:
    if os.getpid() != 1:
        serve.give_up("not in namespaces of its own; start it with `rota bench`")
    os.environ.update(RAY_TMPDIR="/dev/shm", RAY_USAGE_STATS_ENABLED="0")
    ray = serve.require("ray")
    ray.init(
        address="local",
        include_dashboard=False,
        log_to_driver=False,
        num_cpus=len(os.sched_getaffinity(0)),
        _node_ip_address="127.0.0.1",
    )
    graph = compile_chain(ray, int(sys.argv[1]))
    serve.serve(serve.requests(lambda request: ray.get(graph.execute(request))), ray.__version__)
    # The kernel ends the rest of the namespace, sooner than Ray's own shutdown would.
    os._exit(0)


if __name__ == "__main__":
    serve.run(main, quiet=True)
