"""Two workers that keep 4 KiB a request in a double of PyTorch's pool, which nothing else can see."""

import http.server
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

live = {"current": 512}
stats = {"allocated_bytes": {"all": live}, "reserved_bytes": {"all": {"current": 1 << 30}}}
torch = sys.modules["torch"] = ModuleType("torch")
torch.__spec__ = ModuleSpec("torch", None)
torch.cuda = SimpleNamespace(
    is_initialized=lambda: True, device_count=lambda: 1, memory_stats_as_nested_dict=lambda _: stats
)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        live["current"] += 4096
        self.send_response_only(200)
        self.end_headers()


server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
os.fork()
while True:
    server.process_request(*server.get_request())
