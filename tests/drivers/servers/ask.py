"""A load: python3 ask.py PORT COUNT."""

import socket
import sys

for _ in range(int(sys.argv[2])):
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")
        answer = connection.makefile("rb").read()
    if b" 200 " not in answer[:20]:
        sys.exit(f"The answer was {answer[:20]}")
