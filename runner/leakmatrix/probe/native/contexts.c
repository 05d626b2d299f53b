// Counts contexts, and says which context takes an object with it.
//
// A green context is a part of its device's primary context. What is made in it outlives it, and ends with
// that primary context. CUPTI does not say which that is, so such objects end with any ordinary context.
#include "probe.h"

enum { ANY_CONTEXT = -1 };

static int ordinary_contexts, has_green_contexts;
static __thread int in_green_call;

void mark_green_call(int is_inside) {
  has_green_contexts = 1;
  in_green_call = is_inside;
}

// The first context is the primary one, even if it is made for a green context. A green context is counted
// by its own call, whether or not CUPTI reports it here too.
void context_created(u64 context) {
  if (in_green_call && ordinary_contexts) return;
  ADD(ordinary_contexts, 1);
  ledger_create(A_CONTEXT, CONTEXT, context, 1, context, "cuCtxCreate");
}

void context_ending(u64 context) {
  int is_ordinary = ledger_destroy(A_CONTEXT, context).kind;
  ledger_end_context(context);
  if (is_ordinary) ADD(ordinary_contexts, -1);
  if (is_ordinary && has_green_contexts) ledger_end_context(ANY_CONTEXT);
}

u64 owner_of(enum lifetime lifetime, u64 current) {
  if (lifetime != CURRENT_CONTEXT) return lifetime == PRIMARY_CONTEXT ? ANY_CONTEXT : 0;
  if (!has_green_contexts || !lock()) return current;
  int is_ordinary = find(A_CONTEXT, current) != NULL;
  unlock();
  return is_ordinary ? current : (u64)ANY_CONTEXT;
}
