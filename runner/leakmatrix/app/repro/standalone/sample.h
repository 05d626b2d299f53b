// Asks run.py for a sample. sample.py does the same for Python.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// Sends a line of JSON with what only this process can read, and waits until run.py has read the rest.
static void ask_for_sample(const char *line) {
  struct sockaddr_un address = {AF_UNIX, ""};
  if (!getenv("REPRO_FOLDER")) return;
  snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", getenv("REPRO_FOLDER"));
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  char reply;
  if (!connect(fd, (struct sockaddr *)&address, sizeof address) && send(fd, line, strlen(line), MSG_NOSIGNAL) > 0)
    recv(fd, &reply, 1, 0);
  close(fd);
}
