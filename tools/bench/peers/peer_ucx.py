"""UCX's own ucx_perftest, between the hosts of two_hosts.h.

Usage: peer_ucx.py HOPS

A call is HOPS active messages, to and fro, and a batch is one run. That reports a median and no
samples, so every sample is made of the median.
"""

import os
import shutil
import subprocess
import sys

import serve

ATTEMPTS = 200


def take_samples(size: int, samples: int) -> list[int]:
    cpus = sorted(os.sched_getaffinity(0))
    there = ["nsenter", f"--net={os.environ['BENCH_OTHER_HOST']}"]
    hops = int(sys.argv[1])
    trips = samples * hops // 2
    work = ["-t", "ucp_am_lat", "-s", str(size), "-n", str(trips), "-w", str(trips // 4 + 2)]
    client = ["ucx_perftest", "10.0.0.2", "-c", str(cpus[0]), "-f", "-v", *work]
    with subprocess.Popen(
        [*there, "ucx_perftest", "-c", str(cpus[1])], stdout=subprocess.DEVNULL
    ) as server:
        for _ in range(ATTEMPTS):  # until the server listens
            run = subprocess.run(client, capture_output=True, text=True, check=False)
            if run.returncode == 0:
                one_way_us = float(run.stdout.splitlines()[-1].split(",")[1])
                return [round(1000 * hops * one_way_us)] * samples
        server.kill()
    raise RuntimeError(run.stdout + run.stderr)


def main() -> None:
    if not shutil.which("ucx_perftest"):
        serve.give_up("there is no ucx_perftest; tools/bench/with-peers installs it")
    version = subprocess.check_output(["ucx_info", "-v"], text=True).splitlines()[0].split()[-1]
    serve.serve(take_samples, version, warms_up=False)


if __name__ == "__main__":
    serve.run(main)
