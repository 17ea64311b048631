#include "base/cache.h"

#include <pthread.h>
#include <string.h>

#include "base/map.h"
#include "base/numbers.h"

enum { MOST_BYTES = 64 << 20, LOCKS = 16 };

typedef struct Entry {
    struct Entry *next_in_bucket;
    struct Entry *newer, *older;
    Shared *value;
    uint64_t hash;
    size_t size, weight;
} Entry; /* the key follows */

struct Cache {
    pthread_mutex_t *lock;
    lw_allocator allocator;
    Entry ring; /* its `older` is the newest entry, and its `newer` the oldest */
    size_t count, weight, capacity;
    bool closed;
    Entry **buckets; /* one for each entry of the capacity */
};

/* Caches borrow their locks from a fixed set, so that `fork` can hold them all: the child must not
 * inherit a lock from a thread that it does not have. */
static struct { _Alignas(CACHE_LINE) pthread_mutex_t mutex; } locks[LOCKS];

static void lock_all(void) {
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_lock(&locks[i].mutex);
}

static void unlock_all(void) {
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_unlock(&locks[i].mutex);
}

static void create_locks(void) {
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_init(&locks[i].mutex, NULL);
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

Cache *cache_create(Arena *arena, size_t capacity) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint created;
    pthread_once(&once, create_locks);
    Cache *cache = ARENA_NEW(arena, Cache, 1);
    cache->lock = &locks[atomic_fetch_add(&created, 1) % LOCKS].mutex;
    cache->allocator = arena->allocator;
    cache->capacity = capacity;
    cache->buckets = ARENA_NEW(arena, Entry *, capacity);
    cache->ring.newer = cache->ring.older = &cache->ring;
    return cache;
}

static Entry **slot_of(Cache *cache, const void *key, size_t size, uint64_t hash) {
    Entry **slot = &cache->buckets[hash & (cache->capacity - 1)];
    while (*slot &&
           ((*slot)->hash != hash || (*slot)->size != size || memcmp(*slot + 1, key, size) != 0))
        slot = &(*slot)->next_in_bucket;
    return slot;
}

static void leave_ring(Entry *entry) {
    entry->newer->older = entry->older;
    entry->older->newer = entry->newer;
}

static void become_newest(Cache *cache, Entry *entry) {
    entry->newer = &cache->ring;
    entry->older = cache->ring.older;
    entry->older->newer = entry;
    cache->ring.older = entry;
}

/* Evicts down to the bounds and unlocks. Entries are freed after that, since freeing calls the
 * user's allocator, and may even free the cache. */
static void trim_and_unlock(Cache *cache, Entry *evicted) {
    lw_allocator allocator = cache->allocator;
    while (cache->count > (cache->closed ? 0 : cache->capacity) || cache->weight > MOST_BYTES) {
        Entry *oldest = cache->ring.newer;
        *slot_of(cache, oldest + 1, oldest->size, oldest->hash) = oldest->next_in_bucket;
        leave_ring(oldest);
        cache->count--;
        cache->weight -= oldest->weight;
        oldest->next_in_bucket = evicted;
        evicted = oldest;
    }
    pthread_mutex_unlock(cache->lock);
    while (evicted) {
        Entry *next = evicted->next_in_bucket;
        shared_release(evicted->value);
        allocator.release(allocator.user, evicted);
        evicted = next;
    }
}

void cache_close(Cache *cache) {
    pthread_mutex_lock(cache->lock);
    cache->closed = true;
    trim_and_unlock(cache, NULL);
}

Shared *cache_find(Cache *cache, const void *key, size_t size) {
    uint64_t hash = hash_bytes(key, size);
    Shared *value = NULL;
    pthread_mutex_lock(cache->lock);
    Entry *entry = *slot_of(cache, key, size, hash);
    if (entry) {
        leave_ring(entry);
        become_newest(cache, entry);
        value = entry->value;
        shared_retain(value);
    }
    pthread_mutex_unlock(cache->lock);
    return value;
}

void *cache_find_held(Cache *cache, Shared *holder, const void *key, size_t size) {
    Shared **hold = shared_reserve_hold(holder);
    *hold = cache_find(cache, key, size);
    return *hold;
}

void cache_insert(Cache *cache, const void *key, size_t size, Shared *value) {
    Entry *entry = cache->allocator.allocate(cache->allocator.user, sizeof *entry + size);
    if (!entry)
        raise_error(LW_ERROR_MEMORY, "out of memory: could not allocate a cache entry");
    *entry = (Entry){.value = value,
                     .hash = hash_bytes(key, size),
                     .size = size,
                     .weight = MIN(size + value->arena.allocated, (size_t)MOST_BYTES / 4)};
    memcpy(entry + 1, key, size);
    shared_retain(value);

    pthread_mutex_lock(cache->lock);
    Entry **slot = slot_of(cache, key, size, entry->hash);
    bool raced = *slot != NULL;
    if (!raced) {
        *slot = entry;
        become_newest(cache, entry);
        cache->count++;
        cache->weight += entry->weight;
    }
    trim_and_unlock(cache, raced ? entry : NULL);
}
