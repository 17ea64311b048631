#include "base/map.h"

#include <string.h>

static uint64_t mix(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product =
        (unsigned __int128)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xc2b2ae3d27d4eb4fU);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t hash = size;
    uint64_t words[2];
    for (; size >= sizeof words; size -= sizeof words, next += sizeof words) {
        memcpy(words, next, sizeof words);
        hash = mix(hash ^ words[0], words[1]);
    }
    words[0] = words[1] = 0;
    if (size >= 8) {
        memcpy(words, next, 8);
        size -= 8;
        next += 8;
    }
    while (size--)
        words[1] = words[1] << 8 | *next++;
    return mix(hash ^ words[0], words[1]);
}

static MapEntry *probe(const Map *map, const void *key, size_t size, uint32_t hash) {
    for (uint32_t at = hash;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

static void grow(Map *map) {
    Map grown = *map;
    grown.capacity = map->capacity ? 4 * map->capacity : 32;
    grown.entries = ARENA_NEW(map->arena, MapEntry, grown.capacity);
    for (uint32_t i = 0; i < map->capacity; i++) {
        const MapEntry *entry = &map->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->size, entry->hash) = *entry;
    }
    *map = grown;
}

MapEntry *map_entry(Map *map, const void *key, size_t size) {
    if (3 * map->count >= 2 * map->capacity)
        grow(map);
    uint32_t hash = (uint32_t)hash_bytes(key, size);
    MapEntry *entry = probe(map, key, size, hash);
    if (!entry->key) {
        *entry = (MapEntry){.key = key, .size = (uint32_t)size, .hash = hash};
        map->count++;
    }
    return entry;
}

void *map_get(const Map *map, const void *key, size_t size) {
    return map->count ? probe(map, key, size, (uint32_t)hash_bytes(key, size))->value : NULL;
}
