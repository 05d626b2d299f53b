// What a process leaves for the supervisor about things that will be gone when it looks: its levels,
// memory map and descriptors at exit, and its map before it unloads a library. The files are beside the
// counters' file, and cell/notes.py reads them. A signal handler may call _exit, so nothing here allocates.
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  PATH_BYTES = sizeof counters_path + 32,
  MAX_UNLOADS = 64,  // A loop that loads a library at ever new addresses must not fill the disk with maps.
};

// From glibc 2.38, the headers turn atol into a function that older systems do not have.
static i64 number_in(const char *text) {
  i64 number = 0;
  for (text += strspn(text, " \t"); *text >= '0' && *text <= '9'; text++) number = number * 10 + (*text - '0');
  return number;
}

static char *note_path(char *path, i64 slot, const char *suffix) {
  strcpy(stpcpy(path, counters_path), ".");
  append_number(path, PATH_BYTES, slot);
  append(path, PATH_BYTES, suffix);
  return path;
}

static int open_note(const char *suffix, int how) {
  char path[PATH_BYTES];
  return open(note_path(path, self - counters->process, suffix), O_WRONLY | O_CREAT | O_CLOEXEC | how, 0600);
}

void remove_notes(i64 slot) {
  static const char *const suffixes[] = {".maps", ".fds", ".unloads"};
  char path[PATH_BYTES];
  for (size_t i = 0; i < LENGTH(suffixes); i++) unlink(note_path(path, slot, suffixes[i]));
}

static void copy_map(int to) {
  char buffer[2048];
  int from = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  for (ssize_t got; (got = read(from, buffer, sizeof buffer)) > 0 && write(to, buffer, got) == got;) {}
  close(from);
}

// Writes a line with the 512-byte blocks that the descriptor's file takes, its inode and its name.
static void describe_descriptor(int folder, const char *number, int note) {
  char target[TEXT_BYTES], line[TEXT_BYTES + 48] = "";
  struct stat status = {0};
  ssize_t length = readlinkat(folder, number, target, sizeof target - 1);
  if (length < 0) return;
  target[length] = 0;
  syscall(SYS_fstat, number_in(number), &status);  // glibc has exported fstat only since 2.33.
  append_number(line, sizeof line, status.st_blocks);
  append(line, sizeof line, " ");
  append_number(line, sizeof line, status.st_ino);
  append(line, sizeof line, " ");
  append(line, sizeof line, target);
  append(line, sizeof line, "\n");
  if (write(note, line, strlen(line)) < 0) return;
}

// Counts the entries of a folder of /proc. With a note, it describes each as a descriptor.
static i64 count_entries(const char *path, int note) {
  char buffer[2048] __attribute__((aligned(8)));
  enum { RECORD_LENGTH = 16, NAME = 19 };  // These are offsets in struct linux_dirent64.
  i64 count = 0;
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (long got; (got = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0;)
    for (long at = 0; at < got; at += *(unsigned short *)(buffer + at + RECORD_LENGTH)) {
      const char *name = buffer + at + NAME;
      if (*name == '.') continue;
      count++;
      if (note >= 0 && number_in(name) != note && number_in(name) != folder) describe_descriptor(folder, name, note);
    }
  close(folder);
  return count;
}

static i64 status_bytes(const char *status, const char *field) {
  const char *found = strstr(status, field);
  return found ? number_in(found + strlen(field)) * 1024 : 0;
}

static void note_resident(void) {
  char status[2048] = "";
  int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (read(fd, status, sizeof status - 1) > 0) {
    self->anonymous_at_exit = status_bytes(status, "RssAnon:") + status_bytes(status, "VmSwap:");
    self->shared_at_exit = status_bytes(status, "RssShmem:");
    self->writable_at_exit = status_bytes(status, "VmData:");
  }
  close(fd);
}

void note_exit(void) {
  if (self == &blank_process || self->exited.ns || !(header->flags & (PEAKS | NOTE_EXIT))) return;
  self->exited = now();
  for (int resource = 0; resource < RESOURCES; resource++) self->at_exit[resource] = level_of(self, resource);
  note_resident();
  self->at_exit[THREAD] = count_entries("/proc/self/task", -1);
  int note = open_note(".fds", O_TRUNC);
  self->at_exit[FD] = count_entries("/proc/self/fd", note) - (note >= 0);
  close(note);
  copy_map(note = open_note(".maps", O_TRUNC));
  close(note);
}

// A site's addresses mean nothing once its library is gone. So the map is saved first, after a line
// that says how many sites there were by then. A last line shows that the map is whole.
static void save_map_for_sites(void) {
  static i64 sites_saved, unloads;
  if (self == &blank_process || sites_saved == sites_made || ADD(unloads, 1) > MAX_UNLOADS) return;
  sites_saved = sites_made;
  int error = errno, note = open_note(".unloads", O_APPEND);
  char line[32] = "sites ";
  append_number(line, sizeof line, header->sites);
  append(line, sizeof line, "\n");
  if (write(note, line, strlen(line)) > 0) copy_map(note);
  syscall(SYS_write, note, "end\n", 4L);
  close(note);
  errno = error;
}

EXPORT int dlclose(void *library) {
  static int (*next_dlclose)(void *);
  if (!next_dlclose) next_dlclose = dlsym(RTLD_NEXT, "dlclose");
  notice_fork();
  save_map_for_sites();
  return next_dlclose(library);
}
