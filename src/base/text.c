#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static char *extend(Text *text, size_t size) {
    if (text->length + size >= text->capacity) {
        size_t capacity = 2 * (text->length + size) + 64;
        char *grown = arena_alloc(text->arena, capacity);
        if (text->length)
            memcpy(grown, text->bytes, text->length);
        text->bytes = grown;
        text->capacity = capacity;
    }
    text->length += size;
    return text->bytes + text->length - size;
}

void text_append(Text *text, const void *bytes, size_t size) {
    if (size)
        memcpy(extend(text, size), bytes, size);
}

void text_print(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = extend(text, size);
    va_start(arguments, format);
    (void)vsnprintf(room, size + 1, format, arguments);
    va_end(arguments);
}

void text_print_shape(Text *text, const int64_t *extents, int rank) {
    text_print(text, "(");
    for (int axis = 0; axis < rank; axis++)
        text_print(text, "%s%" PRId64, axis ? ", " : "", extents[axis]);
    text_print(text, rank == 1 ? ",)" : ")");
}
