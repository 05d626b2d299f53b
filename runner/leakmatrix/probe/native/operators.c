// Counts what an allocator hands out without going through malloc: jemalloc, tcmalloc and mimalloc define
// C++'s operators new and delete, and mimalloc defines strdup too.
//
// Each function here calls the definition that it hides. That of a C++ runtime calls malloc, so there is
// nothing more to do. In a C program that loads C++ code privately, as Python does, there is no definition
// to be seen from here, and the operators do what the runtime's would.
#include "probe.h"

#include <dlfcn.h>
#include <stdlib.h>

// Every operator takes one to three arguments that fit a register, so one type serves them all.
typedef void *(*function)(u64, u64, u64);

enum { ALIGNED = 1, NO_THROW = 2 };

#define NEW_OPERATORS(X)                                                        \
  X(_Znwm, 0) X(_Znam, 0)                                                       \
  X(_ZnwmRKSt9nothrow_t, NO_THROW) X(_ZnamRKSt9nothrow_t, NO_THROW)             \
  X(_ZnwmSt11align_val_t, ALIGNED) X(_ZnamSt11align_val_t, ALIGNED)             \
  X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NO_THROW)                     \
  X(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NO_THROW)

#define DELETE_OPERATORS(X)                                                     \
  X(_ZdlPv, 0) X(_ZdaPv, 0) X(_ZdlPvm, 0) X(_ZdaPvm, 0)                         \
  X(_ZdlPvRKSt9nothrow_t, 0) X(_ZdaPvRKSt9nothrow_t, 0)                         \
  X(_ZdlPvSt11align_val_t, 0) X(_ZdaPvSt11align_val_t, 0)                       \
  X(_ZdlPvmSt11align_val_t, 0) X(_ZdaPvmSt11align_val_t, 0)                     \
  X(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0) X(_ZdaPvSt11align_val_tRKSt9nothrow_t, 0)

#define STRING_FUNCTIONS(X) X(strdup, 0) X(strndup, 0)

#define DECLARE(name, form) function name;
static struct {
  NEW_OPERATORS(DECLARE) DELETE_OPERATORS(DECLARE) STRING_FUNCTIONS(DECLARE)
  int are_found;
} next;

// An exported function is one jump: to the hidden definition if there is nothing more to do, and else,
// or until that is known, to the full function below.
#define EXPORT_JUMP(name, form)                                       \
  static void *full##name(u64, u64, u64);                             \
  static function target##name = full##name;                          \
  EXPORT void *name(u64 a, u64 b, u64 c) { return target##name(a, b, c); }
NEW_OPERATORS(EXPORT_JUMP)
DELETE_OPERATORS(EXPORT_JUMP)

static inline int is_allocators(function hidden) { return !allocator.is_glibc && is_in(allocator.code, (u64)hidden); }

void find_operators(void) {
  if (next.are_found) return;
  has_allocator();
#define FIND(name, form) next.name = dlsym(RTLD_NEXT, #name);
  STRING_FUNCTIONS(FIND)
  if (dlsym(RTLD_NEXT, "_Znwm")) {
    NEW_OPERATORS(FIND) DELETE_OPERATORS(FIND)
  }
#define SHORTEN(name, form) \
  if (next.name && !is_allocators(next.name)) target##name = next.name;
  NEW_OPERATORS(SHORTEN) DELETE_OPERATORS(SHORTEN)
  dlerror();  // The program must not find the probe's error there.
  next.are_found = 1;
}

// The runtime that the caller was linked with runs the new-handler and throws std::bad_alloc.
__attribute__((cold)) static void *new_failed(const char *name, int form, u64 caller, u64 bytes, u64 b, u64 c) {
  Dl_info found;
  const char *paths[] = {dladdr((void *)caller, &found) ? found.dli_fname : NULL, "libstdc++.so.6", "libc++.so.1"};
  for (size_t i = 0; i < LENGTH(paths); i++) {
    void *library = paths[i] ? dlopen(paths[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
    function own = library ? dlsym(library, name) : NULL;
    if (own && !is_in(code_around(find_operators), (u64)own)) return own(bytes, b, c);
  }
  if (!(form & NO_THROW)) abort();
  return NULL;
}

#define DEFINE_NEW(name, form)                                                                        \
  static void *full##name(u64 bytes, u64 b, u64 c) {                                                  \
    if (UNLIKELY(!next.are_found)) find_operators();                                                  \
    if (is_allocators(next.name)) return count_block(next.name(bytes, b, c), bytes, "malloc", CALLER); \
    if (next.name) return next.name(bytes, b, c);                                                     \
    void *block = allocate_for((u64)new_failed, bytes ? bytes : 1, (form) & ALIGNED ? b : 0);         \
    return block ? block : new_failed(#name, form, CALLER, bytes, b, c);                              \
  }
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name, form)                                        \
  static void *full##name(u64 block, u64 b, u64 c) {                     \
    if (UNLIKELY(!next.are_found)) find_operators();                     \
    if (!next.name) return release_block((void *)block), NULL;           \
    if (block && is_allocators(next.name)) uncount_block((void *)block); \
    return next.name(block, b, c);                                       \
  }
DELETE_OPERATORS(DEFINE_DELETE)

#define DEFINE_COPY(name, form)                                                                 \
  EXPORT char *name(u64 text, u64 most) {                                                       \
    if (UNLIKELY(!next.are_found)) find_operators();                                            \
    if (!is_allocators(next.name)) return next.name(text, most, 0);                             \
    char *copy = next.name(text, most, 0);                                                      \
    return copy ? count_block(copy, __builtin_strlen(copy) + 1, "malloc", CALLER) : NULL;       \
  }
STRING_FUNCTIONS(DEFINE_COPY)
