/* A growing string of bytes in an arena, for printed plans, messages and cache keys. */
#ifndef LW_BASE_TEXT_H
#define LW_BASE_TEXT_H

#include "base/arena.h"

/* Starts as {.arena = arena}. Once anything is added, `bytes` ends with a zero. */
typedef struct Text {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t size);
PRINTF_LIKE(2, 3) void text_print(Text *text, const char *format, ...);
/* As Python prints a shape: "(2, 3)". */
void text_print_shape(Text *text, const int64_t *extents, int rank);

#endif
