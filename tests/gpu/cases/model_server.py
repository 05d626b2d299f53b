"""A PyTorch model behind http.server. With KEEP set, it keeps each output of 64 KiB inside PyTorch's pool."""

import http.server
import os
import sys

import torch

device = os.environ.get("DEVICE", "cuda")
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()).to(device).eval()
outputs = []


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with torch.no_grad():
            output = model(torch.ones(64, 256, device=device))
        if os.environ.get("KEEP"):
            outputs.append(output)
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(str(output.sum().item()).encode())


http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
