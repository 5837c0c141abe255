"""Spend a budget on a task in the current directory, and show what happens.

Usage: orchestrator.py AGENT DOLLARS TASK [HOST_FLAG...]
"""

import json
import subprocess
import sys
from datetime import datetime, timezone
from typing import Any

ATTEMPT = "example/1"


def main(agent: str, dollars: str, task: str, *host_flags: str) -> int:
    pipe = subprocess.PIPE
    with subprocess.Popen(["usine-run-host", *host_flags], stdin=pipe, stdout=pipe, encoding="utf-8") as host:
        assert host.stdin and host.stdout

        def send(tag: str, **fields: Any) -> None:
            print(json.dumps({"_tag": tag, "version": 6, **fields}), file=host.stdin, flush=True)

        options = {"route": [{"agent": agent}], "write": True, "budget": {"usd": float(dollars)}}
        send("Start", spec={"attemptId": ATTEMPT, "task": task}, options=options)
        # Actions are numbered from 1. Each gets a receipt.
        guidance = {"_tag": "Steer", "message": "Keep each change small."}
        now = datetime.now(timezone.utc).isoformat()
        send("InboundEnvelope", attemptId=ATTEMPT, sequence=1, sentAt=now, operator="example", payload=guidance)

        for line in host.stdout:
            payload = json.loads(line)["payload"]
            # An agent's text is shown through repr, so that it cannot drive the terminal.
            match payload.get("event", payload):
                case {"_tag": "InterventionApplied", "delivery": delivery}:
                    print(f"guidance accepted: {delivery}")
                case {"_tag": "CycleFinished", "cycle": cycle, "spentUsd": spent} as event:
                    print(f"cycle {cycle}, ${spent:.2f} so far: {event.get('answer', '')!r}")
                case {"_tag": "Final", "result": {"effort": effort, "facts": facts}}:
                    print(f"{effort['status']}, with {len(facts)} commit(s) and pull request(s)")
                    return 0
                case {"_tag": "Failed", "failure": failure}:
                    print(f"failed: {failure!r}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
