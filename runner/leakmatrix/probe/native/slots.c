// Gives each process a slot in the shared counters, and writes there what the process is.
#include "probe.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { HANDLE_BYTES = 4096 };  // When processes are compared by size, a handle weighs as much as a page.

i64 living_slot(i64 pid) {
  for (i64 i = 0; i < header->processes && i < PROCESSES; i++)
    if (counters->slot[i].living_pid == pid) return i;
  return -1;
}

static i64 weight_of(i64 index) {
  const struct process *process = &counters->process[index];
  struct slot *slot = &counters->slot[index];
  if (slot->weight) return slot->weight;
  i64 weight = 1;
  for (int resource = 0; resource < RESOURCES; resource++) {
    i64 most = process->exited.ns ? process->at_exit[resource] : level_of(process, resource);
    for (int i = 0; i < BUCKETS; i++)
      if (process->peaks[resource].bucket[i] > most) most = process->peaks[resource].bucket[i];
    if (most > 0) weight += resource <= MAPPED ? most : most * HANDLE_BYTES;
  }
  return slot->weight = weight;
}

// Returns the ended process that tells least: the smallest of the program that has run most often.
static i64 least_telling(void) {
  unsigned short members[FAMILIES] = {0};
  int largest = 0;
  for (i64 i = 0; i < PROCESSES; i++) {
    int family = counters->slot[i].family % FAMILIES;
    if (!counters->slot[i].living_pid && ++members[family] > members[largest]) largest = family;
  }
  i64 found = -1;
  for (i64 i = 0; i < PROCESSES; i++) {
    if (counters->slot[i].living_pid || counters->slot[i].family != largest) continue;
    if (found < 0 || weight_of(i) < weight_of(found)) found = i;
  }
  return found;
}

static void clear(i64 index) {
  memset(&counters->process[index], 0, sizeof(struct process));
  counters->slot[index].weight = 0;
  remove_notes(index);
}

// Returns -1 if every slot belongs to a living process.
static i64 take_slot(i64 serial, i64 pid) {
  if (serial < PROCESSES && __sync_bool_compare_and_swap(&counters->slot[serial].living_pid, 0, pid)) return serial;
  for (i64 index; (index = least_telling()) >= 0;) {
    if (!__sync_bool_compare_and_swap(&counters->slot[index].living_pid, 0, pid)) continue;
    clear(index);
    return index;
  }
  return -1;
}

struct identity {
  char name[NAME_BYTES], command[TEXT_BYTES], ancestors[TEXT_BYTES];
};

// Takes the slot `reused`, or a new one if that is -1.
static void claim(i64 reused, const struct identity *identity, i64 traits) {
  i64 pid = getpid(), serial = reused < 0 ? ADD(header->processes, 1) - 1 : counters->process[reused].serial;
  i64 index = reused < 0 ? take_slot(serial, pid) : reused;
  if (index < 0) return (void)ADD(header->without_slot, 1);
  if (reused >= 0) clear(index);
  struct process *process = &counters->process[index];
  process->pid = pid;
  process->serial = serial;
  process->traits = traits;
  memcpy(process->name, identity->name, NAME_BYTES);
  memcpy(process->command, identity->command, TEXT_BYTES);
  memcpy(process->ancestors, identity->ancestors, TEXT_BYTES);
  u64 hash = 0;
  for (const char *letter = process->name; *letter; letter++) hash = mix(hash, *letter);
  counters->slot[index].family = hash % FAMILIES;
  self = process;
  self->started = now();
  publish_own_bytes();
  is_first_thread = 1;
}

static void descend_from(const struct process *parent, struct identity *identity) {
  append(identity->ancestors, TEXT_BYTES, parent->name);
  append(identity->ancestors, TEXT_BYTES, " ");
  append(identity->ancestors, TEXT_BYTES, parent->ancestors);
}

static int is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Numbers differ from run to run, and so would the point at which a long command is cut off.
static void write_command(char *command, char **argv) {
  size_t at = 0;
  for (; argv && *argv && at < TEXT_BYTES - 1; argv++) {
    for (const char *letter = *argv; *letter && at < TEXT_BYTES - 2; letter++)
      if (!is_digit(*letter) || !is_digit(letter[1])) command[at++] = is_digit(*letter) ? '#' : *letter;
    command[at++] = ' ';
  }
}

void claim_slot_after_exec(char **argv, i64 traits) {
  struct identity identity = {0};
  prctl(PR_GET_NAME, identity.name);
  write_command(identity.command, argv);
  i64 before = living_slot(getpid()), parent = living_slot(getppid());
  if (before >= 0) append(identity.ancestors, TEXT_BYTES, counters->process[before].ancestors);
  else if (parent >= 0) descend_from(&counters->process[parent], &identity);
  // What a child does between fork and exec is not worth a slot.
  int is_reused = before >= 0 && counters->process[before].traits & FORKED;
  if (before >= 0 && !is_reused) counters->slot[before].living_pid = 0;
  claim(is_reused ? before : -1, &identity, traits);
}

void claim_slot_after_fork(const struct process *parent) {
  struct identity identity = {0};
  append(identity.name, NAME_BYTES, parent->name);
  append(identity.command, TEXT_BYTES, parent->command);
  descend_from(parent, &identity);
  claim(-1, &identity, parent->traits | FORKED);
}

void release_slot(void) {
  if (self != &blank_process) counters->slot[self - counters->process].living_pid = 0;
}
