// An HTTP server with a thread for each connection. With HOW=leak it loses a buffer in each request.
#include <arpa/inet.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>

static void answer(int connection, bool leaks) {
  char *request = new char[10000];
  const std::string reply = "HTTP/1.0 200 OK\r\n\r\nok";
  if (read(connection, request, 10000) > 0 && write(connection, reply.data(), reply.size()) < 0) abort();
  if (!leaks) delete[] request;
  close(connection);
}

int main(int, char **argv) {
  const bool leaks = std::string(getenv("HOW")) == "leak";
  sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (sockaddr *)&address, sizeof address) || listen(listener, 16)) return 1;
  for (;;) std::thread(answer, accept(listener, nullptr, nullptr), leaks).detach();
}
