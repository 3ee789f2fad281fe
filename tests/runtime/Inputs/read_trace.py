"""Prints what the tests check of a timeline from SP_TRACE."""

import json
import sys

with open(sys.argv[1]) as file:
    spans = [event for event in json.load(file) if event["ph"] == "X"]
pauses = [span for span in spans if span["name"].endswith("collection")]
phases = [span for span in spans if span not in pauses]
for phase in phases:
    assert any(pause["ts"] <= phase["ts"] <= pause["ts"] + pause["dur"] for pause in pauses)
print("phases:", ", ".join(sorted({phase["name"] for phase in phases})))

# The first two collections that walk a million frames are the whole-heap ones around the churn.
walked = [pause["args"]["frames walked"] for pause in pauses]
first = next(i for i, frames in enumerate(walked) if frames > 1000000)
while walked[first] > 1000000:
    first += 1
last = next(i for i in range(first, len(walked)) if walked[i] > 1000000)
assert last - first > 3
print("most frames in a young collection over the deep stack:", max(walked[first:last]))
