"""Runs a coding agent's command line with a scripted model, and prints what that model was given.

Usage: use_agent_cli.py codex|gemini NODE_MODULES CALLS

CALLS is a JSON list of [tool, arguments], which the model calls in turn. The agent's own settings,
under HOME, must already have thenar's entry. Run this in a network namespace that has only
loopback, so that the agent can reach nothing else.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

AGENT, MODULES, CALLS = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
results = []


def responses_events(request):
    """OpenAI's Responses API. Codex offers a server's tools as one namespace."""
    results[:] = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    if len(results) < len(CALLS):
        name, arguments = CALLS[len(results)]
        item = {
            "type": "function_call",
            "call_id": f"call_{len(results)}",
            "namespace": "mcp__thenar",
            "name": name,
            "arguments": json.dumps(arguments),
        }
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


def gemini_events(request):
    turns = [turn["parts"] for turn in request["contents"]]
    results[:] = [parts for parts in turns if any("functionResponse" in part for part in parts)]
    if len(results) < len(CALLS):
        name, arguments = CALLS[len(results)]
        part = {"functionCall": {"name": f"mcp_thenar_{name}", "args": arguments}}
    else:
        part = {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = responses_events(request) if AGENT == "codex" else gemini_events(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


def codex(url):
    settings = [
        'model="scripted"',
        'model_provider="scripted"',
        f'model_providers.scripted={{name="scripted", base_url="{url}", wire_api="responses"}}',
        "analytics.enabled=false",
        "check_for_update_on_startup=false",
        "mcp_servers.thenar.required=true",
        'mcp_servers.thenar.default_tools_approval_mode="approve"',
    ]
    words = [word for setting in settings for word in ("-c", setting)]
    return [MODULES / "@openai/codex/bin/codex.js", "exec", "--skip-git-repo-check", *words, "Go."], {}


def gemini(url):
    path = Path.home() / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["security"] = {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}}
    settings["privacy"] = {"usageStatisticsEnabled": False}
    path.write_text(json.dumps(settings))
    words = ["--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "Go."]
    return [MODULES / ".bin/gemini", *words], {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none"}


assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
command, variables = {"codex": codex, "gemini": gemini}[AGENT](f"http://127.0.0.1:{server.server_port}")
bare = {"HOME": os.environ["HOME"], "PATH": os.environ["PATH"]}
subprocess.run(
    ["node", *command], env=bare | variables, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=180, check=True
)
print(json.dumps(results))
