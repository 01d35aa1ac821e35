"""Checks that a trace has the shape that Perfetto needs, and prints what is in it."""

import collections
import json
import sys
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
names = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
starts = set()
enclosing = collections.defaultdict(list)
ends = collections.defaultdict(list)

for event in events:
    ns = round(event.get("ts", 0) * 1000)
    if event["ph"] == "X":
        stack = enclosing[event["pid"]]
        while stack and stack[-1] <= ns:
            stack.pop()
        end = ns + round(event["dur"] * 1000)
        assert not stack or end <= stack[-1], f"{event} overlaps the slice around it"
        stack.append(end)
        starts.add((event["pid"], ns))
    elif event["ph"] != "M":
        assert (event["pid"], ns) in starts, f"{event} has no slice"
        ends[event.get("id", str(event.get("id2")))].append(event)

for first, last in ends.values():
    assert first["ts"] <= last["ts"]
arrows = {(names[a["pid"]], names[b["pid"]]) for a, b in ends.values() if a["ph"] == "s"}
print(sorted(arrows))
print(sorted({event["name"] for event in events if event["ph"] in "Xb"}))
