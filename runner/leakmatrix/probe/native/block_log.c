// While the supervisor asks for it, writes the stack of every heap allocation and of its free to a file.
// That shows whether a library's objects are destroyed. cell/block_log.py reads the file.
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct event {
  i64 process, iteration, line, block, is_free, depth;
  void *frames[DEPTH];
};

// Returns whether the event was written. The file is opened each time, so that the case never has one
// descriptor more than it expects, and through syscall(), at which a thread cannot be cancelled.
int log_block(void *block, int is_free, u64 caller) {
  if (header->blocks_to_log <= 0) return 0;
  struct event event = {self - counters->process, header->iteration, python_line, (i64)block, is_free};
  if (!(event.depth = stack_of(caller, event.frames))) return 0;
  int error = errno;
  char path[sizeof counters_path + 8] = "";
  append(path, sizeof path, counters_path);
  append(path, sizeof path, ".blocks");
  long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
  long bytes = offsetof(struct event, frames) + event.depth * sizeof *event.frames;
  int written = file >= 0 && syscall(SYS_write, file, &event, bytes) == bytes;
  if (file >= 0) syscall(SYS_close, file);
  if (written) ADD(header->blocks_to_log, -1);
  else header->blocks_to_log = 0;  // A log with a gap would show freed blocks as kept.
  errno = error;
  return written;
}
