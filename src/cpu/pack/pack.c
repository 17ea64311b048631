#include "cpu/pack.h"

#include <string.h>

struct Packer {
    int element_size, rank;
    PackMode modes[];
};

const Packer *pack_prepare(Arena *arena, Isa isa, int element_size, const PackMode *modes,
                           int rank) {
    (void)isa;
    Packer *packer = arena_alloc(arena, sizeof(Packer) + (size_t)rank * sizeof(PackMode));
    packer->element_size = element_size;
    packer->rank = rank;
    for (int m = 0; m < rank; m++)
        packer->modes[m] = modes[m];
    return packer;
}

void pack_run(const Packer *packer, char *to, const char *from) {
    int64_t index[LW_MAX_RANK] = {0};
    for (;;) {
        memcpy(to, from, (size_t)packer->element_size);
        int m = 0;
        for (; m < packer->rank && index[m] + 1 == packer->modes[m].extent; m++) {
            to -= index[m] * packer->modes[m].to;
            from -= index[m] * packer->modes[m].from;
            index[m] = 0;
        }
        if (m == packer->rank)
            return;
        index[m]++;
        to += packer->modes[m].to;
        from += packer->modes[m].from;
    }
}

const char *pack_method(const Packer *packer) {
    (void)packer;
    return "elements";
}
