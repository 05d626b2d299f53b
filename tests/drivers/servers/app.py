"""One handler behind ASGI, WSGI and http.server. HOW says what it does wrong."""

import http.server
import os
import signal
import sys
import time

HOW = os.environ.get("HOW")
history = []
started = time.monotonic()
served = 0


def handle():
    global served
    served += 1
    frame = bytearray(10_000)
    if HOW == "leak":
        history.append(frame)
    elif HOW == "die" and served > 100:
        print("the model is gone")
        os._exit(3)
    elif HOW == "crash" and served > 20:
        os.kill(os.getpid(), signal.SIGSEGV)
    elif HOW == "sleep":
        time.sleep(0.005)
    return 503 if HOW == "refuse" or (HOW == "late" and time.monotonic() < started + 1) else 200


async def asgi(scope, receive, send):
    await send({"type": "http.response.start", "status": handle()})
    await send({"type": "http.response.body", "body": b"ok"})


def wsgi(environ, start_response):
    start_response(f"{handle()} OK", [])
    return [b"ok"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(handle())
        self.end_headers()


if __name__ == "__main__":
    print("pid", os.getpid())
    if HOW == "stubborn":
        signal.signal(signal.SIGTERM, lambda *_: print("not stopping"))
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
