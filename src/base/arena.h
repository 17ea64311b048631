/* Bump allocation, and the one way out of planning code that cannot go on.
 *
 * Parsing, typing, lowering and compiling keep all their state in arenas, so a failure at any depth
 * can unwind straight to arena_try with nothing to undo. */
#ifndef LW_BASE_ARENA_H
#define LW_BASE_ARENA_H

#include <stdbool.h>

#include "base/status.h"

typedef struct Arena {
    lw_allocator allocator;
    struct ArenaBlock *blocks;
    char *next, *end;
    size_t allocated;
} Arena;

/* An allocator of NULL is malloc. `first` is optional memory, aligned to 16, that is used first. */
void arena_init(Arena *arena, const lw_allocator *allocator, void *first, size_t first_size);
void arena_free(Arena *arena);

/* Runs body(argument) in the default float state. Returns LW_OK, or the status that it raised. */
lw_status arena_try(void (*body)(void *), void *argument);
/* Unwinds to this thread's innermost arena_try. */
PRINTF_LIKE(2, 3) _Noreturn void raise_error(lw_status status, const char *format, ...);
/* Unwinds with a status whose message is already set, unless it is LW_OK. */
void raise_on_failure(lw_status status);

/* Starts a new block with at least this many bytes. Raises LW_ERROR_MEMORY. */
void arena_add_block(Arena *arena, size_t size);
/* Zeroed and aligned to 16. Raises LW_ERROR_MEMORY, so it runs under arena_try. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);
/* The same, but not zeroed. */
__attribute__((returns_nonnull)) void *arena_reserve(Arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *from, size_t size);
/* Returns an array with the same `count` items and room for one more. Items may move. */
__attribute__((returns_nonnull)) void *arena_grow(Arena *arena, void *items, size_t count,
                                                  size_t item_size);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count) * sizeof(Type)))
/* Appends to an array that starts as NULL and grows only through this. */
#define ARENA_PUSH(arena, items, count, item)                                                      \
    ((items) = arena_grow(arena, items, (size_t)(count), sizeof(__typeof__(*(items)))),            \
     (items)[(count)] = (item), (count)++)

#endif
