// Adds up CUPTI's activity records by name, to say where the time of a step goes on the GPU.
// A timing round calls this in a process of its own, which has no ledger.
#include "probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPY = 1, FILL = 2, DRIVER_CALL = 4, RUNTIME_CALL = 5, KERNEL = 10 };  // CUpti_ActivityKind
enum { DRIVER_DOMAIN = 1, RUNTIME_DOMAIN = 2, FLUSH_ALL = 1 };
enum { BUFFER_BYTES = 4 << 20, ROWS = 2048, KERNEL_NAME_BYTES = 1000 };

// These fields lie at the same places in every version of the records from CUDA 11 to 13.
union record {
  struct { uint32_t kind, id; u64 start, end; } call;
  struct { uint32_t kind; uint8_t direction; u64 bytes, start, end; } copy;
  struct { uint32_t kind; u64 skipped, start, end, more[9]; const char *name; } kernel;
};

static const int kinds[] = {COPY, FILL, DRIVER_CALL, RUNTIME_CALL, KERNEL};
static struct row {
  const char *kind;
  u64 count, nanoseconds;
  char name[KERNEL_NAME_BYTES];
} *rows;
static char is_adding;
static int (*next_record)(void *, size_t, union record **), (*name_of)(int, uint32_t, const char **);
static int (*flush)(uint32_t), (*disable)(int);

static void add(const char *kind, const char *name, u64 start, u64 end) {
  u64 hash = 0;
  if (!name || !start || end < start) return;  // Work that has not ended has no times.
  for (const char *next = name; *next && next - name < KERNEL_NAME_BYTES - 1; next++) hash = mix(hash, *next);
  for (int tried = 0; tried < ROWS; tried++) {
    struct row *row = &rows[(hash + tried) % ROWS];
    if (!row->kind) row->kind = kind, strncpy(row->name, name, KERNEL_NAME_BYTES - 1);
    if (strncmp(row->name, name, KERNEL_NAME_BYTES - 1)) continue;
    row->count++, row->nanoseconds += end - start;
    return;
  }
}

static const char *copy_name(uint8_t direction) {
  switch (direction) {
    case 1: case 3: return "copy to the GPU";
    case 2: case 4: return "copy from the GPU";
    case 9: return "copy within the host";
    case 10: return "copy between GPUs";
    default: return "copy within the GPU";
  }
}

static void add_record(const union record *record) {
  const char *name = NULL;
  switch (record->call.kind) {
    case KERNEL: return add("kernel", record->kernel.name, record->kernel.start, record->kernel.end);
    case COPY: return add("copy", copy_name(record->copy.direction), record->copy.start, record->copy.end);
    case FILL: return add("copy", "memset", record->copy.start, record->copy.end);
    case DRIVER_CALL: case RUNTIME_CALL:
      name_of(record->call.kind == DRIVER_CALL ? DRIVER_DOMAIN : RUNTIME_DOMAIN, record->call.id, &name);
      return add("call", name, record->call.start, record->call.end);
  }
}

static void give_buffer(void **buffer, size_t *bytes, size_t *max_records) {
  *buffer = own_memory(BUFFER_BYTES);
  *bytes = *buffer ? BUFFER_BYTES : 0, *max_records = 0;
}

static void take_buffer(void *context, uint32_t stream, void *buffer, size_t bytes, size_t filled) {
  (void)context, (void)stream;
  while (__atomic_test_and_set(&is_adding, __ATOMIC_ACQUIRE)) usleep(100);
  for (union record *record = NULL; filled && !next_record(buffer, filled, &record);) add_record(record);
  __atomic_clear(&is_adding, __ATOMIC_RELEASE);
  free_own_memory(buffer, bytes);
}

// Returns whether CUPTI is recording. It refuses if the program has a profiler of its own.
EXPORT int leakmatrix_start_activity(void) {
  const char *path = getenv("LEAKMATRIX_CUPTI");
  void *cupti = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  if (!cupti || !(rows = own_memory(ROWS * sizeof *rows))) return 0;
  int (*register_buffers)(void *, void *) = dlsym(cupti, "cuptiActivityRegisterCallbacks");
  int (*enable)(int) = dlsym(cupti, "cuptiActivityEnable");
  next_record = dlsym(cupti, "cuptiActivityGetNextRecord"), name_of = dlsym(cupti, "cuptiGetCallbackName");
  flush = dlsym(cupti, "cuptiActivityFlushAll"), disable = dlsym(cupti, "cuptiActivityDisable");
  if (!register_buffers || !enable || !next_record || !name_of || !flush || !disable) return 0;
  int error = register_buffers(give_buffer, take_buffer);
  for (size_t i = 0; i < LENGTH(kinds) && !error; i++) error = enable(kinds[i]);
  return !error;
}

// Forgets what was recorded so far. The first steps after CUPTI has attached are slow.
EXPORT void leakmatrix_clear_activity(void) {
  flush(FLUSH_ALL);
  memset(rows, 0, ROWS * sizeof *rows);
}

// Writes a line for each name: its kind, the steps, its count, its nanoseconds and the name.
EXPORT void leakmatrix_save_activity(int steps) {
  flush(FLUSH_ALL);
  for (size_t i = 0; i < LENGTH(kinds); i++) disable(kinds[i]);
  int file = open(getenv("LEAKMATRIX_ACTIVITY"), O_WRONLY | O_CLOEXEC);
  for (struct row *row = rows; row < rows + ROWS; row++)
    if (row->kind)
      dprintf(file, "%s %d %llu %llu %s\n", row->kind, steps, (unsigned long long)row->count,
              (unsigned long long)row->nanoseconds, row->name);
  close(file);
}
