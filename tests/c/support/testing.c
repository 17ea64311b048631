#include "support/testing.h"

#include <sys/mman.h>
#include <unistd.h>

/* SplitMix64. */
uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t random_between(Random *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

void random_fill(Random *random, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)random_bits(random);
}

Fenced fenced_create(size_t size, bool fence_after) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = (size + page - 1) / page * page;
    char *mapping = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapping != MAP_FAILED);
    if (usable) /* qemu refuses an empty range */
        assert_int_equal(mprotect(mapping + page, usable, PROT_READ | PROT_WRITE), 0);
    return (Fenced){mapping + page + (fence_after ? usable - size : 0), mapping, usable + 2 * page};
}

void fenced_destroy(Fenced fenced) {
    assert_int_equal(munmap(fenced.mapping, fenced.mapped_size), 0);
}
