// Stands in front of every way to start a program. It restores the probe's variables, and notes a
// program that the probe cannot be loaded into. Nothing here allocates, because a vfork child may call it.
#include "probe.h"

#include <alloca.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4 };  // The kernel follows this many #! lines.

#define FUNCTIONS(X) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
#define DECLARE(name) __typeof__(name) *name;
static struct {
  FUNCTIONS(DECLARE)
} next;

void find_exec_functions(void) {
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
  if (!next.popen) {
    FUNCTIONS(FIND)
  }
}

static int changes_user(int fd) {
  struct stat status;
  if (syscall(SYS_fstat, (long)fd, &status)) return 0;
  return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid());
}

static int has_glibc_loader(int fd, const Elf64_Ehdr *file) {
  Elf64_Phdr segment;
  char loader[TEXT_BYTES] = "";
  for (int i = 0; file->e_ident[EI_CLASS] == ELFCLASS64 && i < file->e_phnum; i++) {
    if (pread(fd, &segment, sizeof segment, file->e_phoff + i * sizeof segment) != sizeof segment) break;
    if (segment.p_type == PT_INTERP)
      return pread(fd, loader, sizeof loader - 1, segment.p_offset) > 0 && !strstr(loader, "ld-musl");
  }
  return 0;
}

// Returns whether the file is, or is a script for, a program that takes no preloaded library.
static int is_unwatchable(const char *path, int interpreters) {
  union {
    Elf64_Ehdr elf;
    char text[TEXT_BYTES];
  } start = {0};
  if (strstr(path, "/ld-linux") || access(path, X_OK)) return 0;  // The loader itself obeys LD_PRELOAD.
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return 0;
  int is_elf = pread(fd, &start, sizeof start - 1, 0) > 0 && !memcmp(start.text, ELFMAG, SELFMAG);
  int unwatchable = is_elf && (!has_glibc_loader(fd, &start.elf) || changes_user(fd));
  close(fd);
  if (memcmp(start.text, "#!", 2) || interpreters == MAX_INTERPRETERS) return unwatchable;
  char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");
  interpreter[strcspn(interpreter, " \t\n")] = 0;
  return is_unwatchable(interpreter, interpreters + 1);
}

static const char *search_path(const char *name, char *found) {
  const char *folders = getenv("PATH");
  if (strchr(name, '/')) return name;
  for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
    size_t length = strcspn(folders, ":");
    if (length + strlen(name) + 2 <= PATH_MAX) {
      strcpy(stpcpy(mempcpy(found, folders, length), length ? "/" : ""), name);
      if (!access(found, X_OK)) return found;
    }
    if (!*(folders += length)) return name;
  }
}

static void note_unwatched(const char *path, i64 pid) {
  size_t length = strlen(path);
  if (length >= TEXT_BYTES) path += length - (TEXT_BYTES - 1);  // The end of a path names the program.
  i64 at = 0;
  while (at < header->unwatched_count && at < UNWATCHED && strcmp(header->unwatched[at].path, path)) at++;
  if (at >= header->unwatched_count) at = ADD(header->unwatched_count, 1) - 1;
  if (at >= UNWATCHED) return;
  header->unwatched[at].pid = pid;
  strcpy(header->unwatched[at].path, path);
}

static void check_program(const char *name, int searches, i64 pid) {
  char found[PATH_MAX];
  int error = errno;
  const char *path = counters && name && searches ? search_path(name, found) : name;
  if (counters && path && is_unwatchable(path, 0)) note_unwatched(path, pid);
  errno = error;
}

// The program is checked under its real name, which the descriptor's link gives.
static void check_descriptor(int fd, const char *below) {
  char path[PATH_MAX] = "", link[32] = "/proc/self/fd/";
  append_number(link, sizeof link, fd);
  if (*below != '/' && fd != AT_FDCWD && readlink(link, path, sizeof path - 1) > 0 && *below)
    append(path, sizeof path, "/");
  append(path, sizeof path, below);
  check_program(path, 0, getpid());
}

#define RESTORED(environment) restore_environment(environment, alloca(restored_size(environment)))

static int execute(const char *name, int searches, char *const *argv, char *const *environment) {
  find_exec_functions();
  check_program(name, searches, getpid());
  char *const *restored = RESTORED(environment);
  return (searches ? next.execvpe : next.execve)(name, argv, restored);
}

EXPORT int execve(const char *path, char *const *argv, char *const *env) { return execute(path, 0, argv, env); }
EXPORT int execvpe(const char *name, char *const *argv, char *const *env) { return execute(name, 1, argv, env); }
EXPORT int execv(const char *path, char *const *argv) { return execute(path, 0, argv, environ); }
EXPORT int execvp(const char *name, char *const *argv) { return execute(name, 1, argv, environ); }

static int execute_list(const char *name, int searches, int has_environment, const char *first, va_list more) {
  va_list counted;
  size_t count = 1;
  va_copy(counted, more);
  for (const char *argument = first; argument; argument = va_arg(counted, char *)) count++;
  va_end(counted);
  char *argv[count];
  for (size_t i = 0; i < count; i++) argv[i] = i ? va_arg(more, char *) : (char *)first;
  return execute(name, searches, argv, has_environment ? va_arg(more, char **) : environ);
}

#define DEFINE_LIST_FORM(function, searches, has_environment)                \
  EXPORT int function(const char *name, const char *first, ...) {            \
    va_list more;                                                            \
    va_start(more, first);                                                   \
    int result = execute_list(name, searches, has_environment, first, more); \
    va_end(more);                                                            \
    return result;                                                           \
  }
DEFINE_LIST_FORM(execl, 0, 0)
DEFINE_LIST_FORM(execlp, 1, 0)
DEFINE_LIST_FORM(execle, 0, 1)

EXPORT int fexecve(int fd, char *const *argv, char *const *environment) {
  find_exec_functions();
  check_descriptor(fd, "");
  char *const *restored = RESTORED(environment);
  return next.fexecve(fd, argv, restored);
}

EXPORT int execveat(int folder, const char *path, char *const *argv, char *const *environment, int flags) {
  check_descriptor(folder, path);
  char *const *restored = RESTORED(environment);
  return (int)syscall(SYS_execveat, (long)folder, path, argv, restored, (long)flags);
}

#define DEFINE_SPAWN(function, searches)                                                                 \
  EXPORT int function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,           \
                      const posix_spawnattr_t *attributes, char *const *argv, char *const *environment) { \
    pid_t own, *child = pid ? pid : &own;                                                                \
    find_exec_functions();                                                                               \
    char *const *restored = RESTORED(environment);                                                       \
    int error = next.function(child, name, actions, attributes, argv, restored);                         \
    if (!error) check_program(name, searches, *child);                                                   \
    return error;                                                                                        \
  }
DEFINE_SPAWN(posix_spawn, 0)
DEFINE_SPAWN(posix_spawnp, 1)

EXPORT int system(const char *command) {
  size_t size = exports_size(command);
  find_exec_functions();
  return next.system(size ? with_exports(command, alloca(size)) : command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
  size_t size = exports_size(command);
  find_exec_functions();
  return next.popen(size ? with_exports(command, alloca(size)) : command, mode);
}
