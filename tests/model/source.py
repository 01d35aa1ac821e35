"""Reads the models' orderings from the C source, and notices when it no longer has their shape."""

import hashlib
import os
import re
from pathlib import Path

ROOT = Path(os.environ.get("ROTA_SOURCE", Path(__file__).parents[2]))

# The models follow these files line by line. Comments, spacing and orderings do not count.
MODELLED_FILES = ["shm/ring.c", "shm/ring.h", "shm/doorbell.h"]
FINGERPRINT = "13d1cc60f7012614"

# A name in the models: the function that holds the atomic operation, and how that begins.
OPERATIONS = {
    "PUBLISH": ("rota_ring_publish", "store"),
    "PUBLISH_JUMP": ("jump_to", "store.*jump->stamp"),
    "CLEAR_STAMP": ("jump_to", "store.*slots"),
    "READ_CONSUMED": ("consumed", "load"),
    "PEEK": ("rota_ring_peek", "load"),
    "PEEK_AFTER_JUMP": ("rota_ring_follow", "load"),
    "FREE": ("rota_ring_pop", "store"),
    "FREE_JUMP": ("take_jump", "store"),
    "ARM": ("rota_doorbell_arm", "store"),
    "DISARM": ("rota_doorbell_disarm", "store"),
    "READ_BELL": ("rota_doorbell_ring", "load"),
    "CLEAR_BELL": ("rota_doorbell_ring", "compare_exchange"),
    "ARM_FENCE": ("rota_doorbell_fence", "thread_fence"),
    "FLUSH_FENCE": ("rota_doorbell_fence", "thread_fence"),
    "NUDGE_FENCE": ("rota_doorbell_fence", "thread_fence"),
    "DRAW_ATTENTION": ("rota_seat_draw_attention", "fetch_add"),
    "CHECK_ATTENTION": ("rota_endpoint_needs_attention", "load"),
    "ATTEND": ("rota_endpoint_attend", "load.*attention"),
}

# Of lib/, the models have only these steps: each function takes them in this order.
STEPS = {
    "sleep_on_doorbell": [
        "++waiter->sleeps",
        "rota_doorbell_arm(",
        "if (!has_work(",
        "rota_reactor_wait(",
        "rota_doorbell_disarm(",
    ],
    "has_work": ["rota_link_peek(", "rota_endpoint_needs_attention("],
    "rota_endpoint_attend": ["attention_seen =", "read_packet", "rota_board_failure(", "attended("],
    "socket_ready": ["rota_seat_draw_attention("],
    "rota_outbox_flush": ["rota_doorbell_fence(", "rota_doorbell_ring("],
    "rota_link_nudge": ["rota_seat_draw_attention(", "rota_doorbell_fence(", "rota_doorbell_ring("],
}
STEPS["rota_endpoint_nudge"] = STEPS["rota_link_nudge"]

# It runs under the lock that the sleeper held when it armed the bell.
RINGS_WITHOUT_FENCE = "rota_endpoint_stir"

FUNCTION = re.compile(r"(\w+)\([^{};]*\)\n\{\n(.*?)^\}", re.DOTALL | re.MULTILINE)
ORDERING = re.compile(r"memory_order_(\w+)")


class Drift(Exception):
    """The code and the models have parted."""


def code(path):
    return re.sub(r"/\*.*?\*/", "", (ROOT / path).read_text(), flags=re.DOTALL)


def functions(*patterns):
    """The name and body of each function in the files that match."""
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [found for path in paths for found in FUNCTION.findall(code(path))]


def body_of(function, among):
    bodies = [body for name, body in among if name == function]
    if len(bodies) != 1:
        raise Drift(f"expected one function {function}(), found {len(bodies)}")
    return " ".join(bodies[0].split())


def check_fingerprint():
    text = "".join(ORDERING.sub("", code(path)) for path in MODELLED_FILES)
    found = hashlib.sha256("".join(text.split()).encode()).hexdigest()[:16]
    if found != FINGERPRINT:
        raise Drift(f"one of {', '.join(MODELLED_FILES)} has changed; its FINGERPRINT is {found}")


def check_steps(function, body, steps):
    if not re.search(".*".join(map(re.escape, steps)), body, re.DOTALL):
        raise Drift(f"{function}() does not have, in this order: {'  '.join(steps)}")


def check_other_callers():
    for name, body in functions("lib/**/*.[ch]"):
        if "rota_doorbell_ring(" in body and name != RINGS_WITHOUT_FENCE:
            check_steps(name, body, STEPS["rota_outbox_flush"])
        if "rota_doorbell_arm(" in body and name not in STEPS:
            raise Drift(f"{name}() arms a doorbell, and is in no model")


def ordering(function, body, operation):
    calls = [call for call in re.findall(r"\batomic_([^;]*)", body) if re.match(operation, call)]
    if len(calls) != 1:
        raise Drift(f"expected one atomic_{operation} in {function}(), found {len(calls)}")
    explicit = ORDERING.search(calls[0])
    return explicit[1].upper() if explicit else "SEQ_CST"


def orderings():
    """Such as {"PUBLISH": "RELEASE"}. Raises Drift unless the models still describe the code."""
    known = functions("shm/*.[ch]", "lib/transport/*.[ch]")
    check_fingerprint()
    check_other_callers()
    for function, steps in STEPS.items():
        check_steps(function, body_of(function, known), steps)
    return {
        name: ordering(function, body_of(function, known), operation)
        for name, (function, operation) in OPERATIONS.items()
    }
