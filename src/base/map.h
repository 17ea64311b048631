/* A hash table from byte strings to pointers, in an arena. */
#ifndef LW_BASE_MAP_H
#define LW_BASE_MAP_H

#include "base/arena.h"

typedef struct MapEntry {
    const void *key;
    void *value;
    uint32_t size, hash;
} MapEntry;

/* Starts as {.arena = arena}. */
typedef struct Map {
    Arena *arena;
    MapEntry *entries;
    uint32_t count, capacity;
} Map;

uint64_t hash_bytes(const void *bytes, size_t size);

/* The entry for a key, added with a NULL value if it is new. It is valid until the next call. The
 * map does not copy keys: point a new entry's key at bytes that last. */
MapEntry *map_entry(Map *map, const void *key, size_t size);
void *map_get(const Map *map, const void *key, size_t size);

#endif
