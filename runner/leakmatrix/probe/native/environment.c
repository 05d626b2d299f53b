// Puts the probe's variables back into the environment of a program that is about to start, so that a
// child is watched even if its parent has emptied its environment or set LD_PRELOAD. This runs between
// vfork and exec too, so it allocates nothing: the caller gives it room on the stack.
#include "probe.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

enum {
  MAX_VARIABLES = 32,     // The supervisor sets about ten.
  MAX_TEXT = 16 * 1024,   // Each of them is a path at most.
};

// Each variable must be set. One with separators is a list, whose first item must be this value.
static struct variable {
  const char *text, *value, *separators;  // The text is NAME=value.
} variables[MAX_VARIABLES];
static size_t count, used;
static char texts[MAX_TEXT];

static int starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static void save(const char *start, const char *rest, const char *separators) {
  size_t size = strlen(start) + strlen(rest) + 1;
  if (count == MAX_VARIABLES || size > MAX_TEXT - used) return;
  char *text = texts + used;
  strcpy(stpcpy(text, start), rest);
  variables[count++] = (struct variable){text, strchr(text, '=') + 1, separators};
  used += size;
}

void save_environment(void) {
  Dl_info probe;
  if (dladdr(save_environment, &probe)) save("LD_PRELOAD=", probe.dli_fname, ": ");
  // AddressSanitizer refuses to start behind another library, unless it is told that this is meant.
  save("ASAN_OPTIONS=", "verify_asan_link_order=0", ":");
  for (char **entry = environ; entry && *entry; entry++) {
    if (!strchr(*entry, '=')) continue;
    if (starts_with(*entry, "LEAKMATRIX_AGENT=") && strchr(*entry, '=')[1])
      save("PYTHONPATH=", strchr(*entry, '=') + 1, ":");
    if (starts_with(*entry, "LEAKMATRIX_") || starts_with(*entry, "CUDA_INJECTION64_PATH=") ||
        starts_with(*entry, "PYTHONMALLOC="))
      save(*entry, "", NULL);
  }
}

static int is_named(const char *entry, const struct variable *variable) {
  return !strncmp(entry, variable->text, variable->value - variable->text);
}

// Returns the value of the last entry of that name, which is the one that the loader obeys.
static const char *value_in(char *const *environment, const struct variable *variable) {
  const char *value = NULL;
  for (; environment && *environment; environment++)
    if (is_named(*environment, variable)) value = *environment + (variable->value - variable->text);
  return value;
}

static int is_intact(const char *value, const struct variable *variable) {
  if (!value || !variable->separators) return value != NULL;
  return starts_with(value, variable->value) && strchr(variable->separators, value[strlen(variable->value)]);
}

// A program that names other counters is another leakmatrix, with a probe of its own.
static int needs_restoring(char *const *environment) {
  int is_damaged = 0;
  for (size_t i = 0; i < count; i++) {
    const char *value = value_in(environment, &variables[i]);
    if (value && !strcmp(variables[i].value, counters_path) && strcmp(value, counters_path)) return 0;
    is_damaged |= !is_intact(value, &variables[i]);
  }
  return is_damaged;
}

static size_t length_of(char *const *environment) {
  size_t length = 0;
  while (environment && environment[length]) length++;
  return length;
}

// Returns how many bytes restore_environment needs.
size_t restored_size(char *const *environment) {
  size_t size = (length_of(environment) + count + 1) * sizeof(char *);
  for (size_t i = 0; i < count; i++) {
    const char *value = variables[i].separators ? value_in(environment, &variables[i]) : NULL;
    if (value) size += strlen(variables[i].text) + strlen(value) + 2;
  }
  return size;
}

char *const *restore_environment(char *const *environment, void *room) {
  if (!needs_restoring(environment)) return environment;
  size_t length = length_of(environment);
  char **restored = room, *text = (char *)(restored + length + count + 1);
  for (size_t at = 0; at < length; at++) restored[at] = environment[at];
  for (const struct variable *variable = variables; variable < variables + count; variable++) {
    const char *value = value_in(environment, variable);
    if (is_intact(value, variable)) continue;
    char *entry = (char *)variable->text;
    if (value && *value) {
      entry = text;
      text = stpcpy(stpcpy(stpcpy(text, variable->text), ":"), value) + 1;
    }
    if (!value) restored[length++] = entry;
    for (size_t at = 0; at < length; at++)
      if (is_named(restored[at], variable)) restored[at] = entry;
  }
  restored[length] = NULL;
  return restored;
}

// system() and popen() take no environment, and libc starts their shell without the probe's exec. So
// their command starts a second shell, with the variables set. Returns the room for that, or 0 for no need.
size_t exports_size(const char *command) {
  enum { QUOTED = 4, FOR_EACH = 64 };  // A quote becomes four characters; the rest is shell syntax.
  return command && needs_restoring(environ) ? QUOTED * (used + strlen(command)) + FOR_EACH * (count + 1) : 0;
}

static char *quote(char *to, const char *text) {
  *to++ = '\'';
  for (; *text; text++) to = *text == '\'' ? stpcpy(to, "'\\''") : stpcpy(to, (char[]){*text, 0});
  return stpcpy(to, "'");
}

const char *with_exports(const char *command, char *room) {
  char *end = room;
  for (const struct variable *variable = variables; variable < variables + count; variable++) {
    const char *value = value_in(environ, variable);
    if (is_intact(value, variable)) continue;
    end = quote(stpcpy(end, "export "), variable->text);
    size_t name_length = variable->value - variable->text - 1;
    if (value && *value) end = stpcpy(mempcpy(stpcpy(end, ":\"$"), variable->text, name_length), "\"");
    end = stpcpy(end, "; ");
  }
  quote(stpcpy(end, "exec /bin/sh -c "), command);
  return room;
}
