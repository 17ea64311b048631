/* Cells for any CPU, in vectors that the compiler maps to whatever the base instruction set has. */
#include <string.h>

#include "cpu/pack/walk.h"

#define TARGET
enum { LANES = 1 };
typedef uint8_t Vector __attribute__((vector_size(LANE)));

ALWAYS_INLINE Vector load(const char *from) {
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

ALWAYS_INLINE void store(char *to, Vector vector) {
    memcpy(to, &vector, sizeof vector);
}

ALWAYS_INLINE Vector load_lanes(const char *from, const int64_t *rows, int spacing) {
    (void)spacing;
    return load(from + rows[0]);
}

ALWAYS_INLINE void store_lanes(char *to, const int64_t *rows, int spacing, Vector vector) {
    (void)spacing;
    store(to + rows[0], vector);
}

ALWAYS_INLINE Vector zip(Vector a, Vector b, int width, bool high) {
    Vector result = {0}, order = {0};
    UNROLLED_FOR (int i = 0; i < LANE; i++)
        order[i] =
            (uint8_t)(i / width % 2 * LANE + high * LANE / 2 + i / width / 2 * width + i % width);
#if defined(__clang__)
    UNROLLED_FOR (int i = 0; i < LANE; i++)
        result[i] = order[i] < LANE ? a[order[i]] : b[order[i] - LANE];
#else
    result = __builtin_shuffle(a, b, order);
#endif
    return result;
}

ALWAYS_INLINE Vector unzip_lanes(Vector a, Vector b, bool odd) {
    return odd ? b : a;
}

#include "cpu/pack/cells.inc"

const VectorUnit *portable_vectors(void) {
    return &vector_unit;
}

/* A run of less than two pieces is its first piece and its last. */
ALWAYS_INLINE void walk_short_runs(Walk walk, size_t piece) {
    size_t last = (size_t)walk.packer->width - piece;
    if (last == 0) {
        do
            memcpy(walk.to, walk.from, piece);
        while (walk_next(&walk, false));
        return;
    }
    do {
        memcpy(walk.to, walk.from, piece);
        memcpy(walk.to + last, walk.from + last, piece);
    } while (walk_next(&walk, false));
}

void copy_short_runs(const Packer *packer, char *to, const char *from) {
    int64_t moves[LW_MAX_RANK];
    Walk walk = walk_start(packer, to, from, moves);
    if (packer->width < 2)
        walk_short_runs(walk, 1);
    else if (packer->width < 4)
        walk_short_runs(walk, 2);
    else if (packer->width < 8)
        walk_short_runs(walk, 4);
    else if (packer->width < LANE)
        walk_short_runs(walk, 8);
    else
        walk_short_runs(walk, LANE);
}
