/* Reference-counted objects, each with an arena for all that it owns. */
#ifndef LW_BASE_SHARED_H
#define LW_BASE_SHARED_H

#include <stdatomic.h>

#include "base/arena.h"

/* The first member of such an object. */
typedef struct Shared {
    atomic_int references;
    Arena arena;
    struct Hold *holds; /* the other objects that it keeps alive */
    void (*finalize)(struct Shared *self);
} Shared;

/* Runs body(scope, argument) under arena_try. The scope's arena is scratch memory, and what the
 * scope holds is released when the body ends, whichever way. */
lw_status run_scoped(const lw_allocator *allocator, void (*body)(Shared *scope, void *argument),
                     void *argument);

/* A zeroed object that `holder` holds, with `spare` bytes ready in its arena. Raises. */
__attribute__((returns_nonnull)) void *shared_create(Shared *holder, size_t size, size_t spare);
/* Keeps `held` alive as long as `holder`. Raises. */
void shared_hold(Shared *holder, Shared *held);
/* Room for a reference that `holder` will release, so that taking it cannot fail. Raises. */
Shared **shared_reserve_hold(Shared *holder);

static inline void shared_retain(Shared *shared) {
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
}

void shared_release(Shared *shared);

/* A number that no other call in this process returns. */
uint64_t unique_id(void);

#endif
