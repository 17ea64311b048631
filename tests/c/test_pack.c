/* Boxes copied on every instruction set, against a copy made one element at a time. */
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cpu/pack.h"

enum { MOST_BYTES = 1 << 21, CANARY = 0xa5 };

typedef struct Case {
    int element_size, rank;
    PackMode modes[LW_MAX_RANK];
} Case;

/* The bytes that one side covers, counted from its first element. */
typedef struct Reach {
    int64_t low, size;
} Reach;

typedef struct Preparation {
    const Case *box;
    Isa isa;
    Arena arena;
    const Packer *packer;
} Preparation;

/* Index 0 has its fence before the bytes, and index 1 after them. */
static Fenced sources[2], targets[2];
static char *expected;

static int create_memory(void **state) {
    (void)state;
    Random random = {1};
    for (int after = 0; after < 2; after++) {
        sources[after] = fenced_create(MOST_BYTES, after);
        targets[after] = fenced_create(MOST_BYTES, after);
        random_fill(&random, sources[after].bytes, MOST_BYTES);
    }
    expected = malloc(MOST_BYTES);
    return expected == NULL;
}

static int destroy_memory(void **state) {
    (void)state;
    for (int after = 0; after < 2; after++) {
        fenced_destroy(sources[after]);
        fenced_destroy(targets[after]);
    }
    free(expected);
    return 0;
}

static Reach reach_of(const Case *box, bool source) {
    Reach reach = {0, box->element_size};
    for (int m = 0; m < box->rank; m++) {
        const PackMode *mode = &box->modes[m];
        int64_t length = (mode->extent - 1) * (source ? mode->from : mode->to);
        reach.low += MIN(length, 0);
        reach.size += magnitude(length);
    }
    return reach;
}

static void copy_naively(const Case *box, int rank, char *to, const char *from) {
    if (rank == 0) {
        memcpy(to, from, (size_t)box->element_size);
        return;
    }
    const PackMode *mode = &box->modes[rank - 1];
    for (int64_t i = 0; i < mode->extent; i++)
        copy_naively(box, rank - 1, to + i * mode->to, from + i * mode->from);
}

static void prepare(void *argument) {
    Preparation *job = argument;
    job->packer = pack_prepare(&job->arena, job->isa, job->box->element_size, job->box->modes,
                               job->box->rank);
}

static void prepare_or_fail(Preparation *job) {
    arena_init(&job->arena, NULL, NULL, 0);
    assert_int_equal(arena_try(prepare, job), LW_OK);
}

static void count_step(void *steps) {
    ++*(int *)steps;
}

static void report(const Preparation *job) {
    for (int m = 0; m < job->box->rank; m++) {
        const PackMode *mode = &job->box->modes[m];
        print_error("extent %lld, from %lld, to %lld\n", (long long)mode->extent,
                    (long long)mode->from, (long long)mode->to);
    }
    fail_msg("wrong copy of %d-byte elements by %s on %s", job->box->element_size,
             pack_method(job->packer), isa_name(job->isa));
}

/* Copies with both sides against a fence, once at each end, and the second time in steps.
 * False if the box is too large. */
static bool check(const Case *box) {
    Reach from = reach_of(box, true), to = reach_of(box, false);
    int64_t checked = to.size + 2 * (int64_t)CACHE_LINE;
    if (from.size > MOST_BYTES || checked > MOST_BYTES)
        return false;
    for (int after = 0; after < 2; after++) {
        const char *source = sources[after].bytes + after * (MOST_BYTES - from.size) - from.low;
        char *target = targets[after].bytes + after * (MOST_BYTES - checked);
        int64_t first = after * (checked - to.size) - to.low;
        memset(expected, CANARY, (size_t)checked);
        copy_naively(box, box->rank, expected + first, source);
        for (Isa isa = 0; isa < ISA_COUNT; isa++) {
            if (!isa_is_available(isa))
                continue;
            Preparation job = {.box = box, .isa = isa};
            prepare_or_fail(&job);
            memset(target, CANARY, (size_t)checked);
            int steps = 0, wanted_steps = (int)(to.size % 7) + 1;
            if (after)
                pack_run_in_steps(job.packer, target + first, source, wanted_steps, count_step,
                                  &steps);
            else
                pack_run(job.packer, target + first, source);
            assert_int_equal(steps, after * wanted_steps);
            if (memcmp(target, expected, (size_t)checked) != 0)
                report(&job);
            arena_free(&job.arena);
        }
    }
    return true;
}

static bool one_in(Random *random, int odds) {
    return random_between(random, 1, odds) == 1;
}

/* Lays one side out in a random order; an awkward one also has steps, gaps and reversals. */
static void draw_side(Random *random, Case *box, bool source, bool awkward) {
    int order[LW_MAX_RANK] = {0};
    bool shuffled = !one_in(random, 3);
    for (int m = 0; m < box->rank; m++) {
        int other = shuffled ? (int)random_between(random, 0, m) : m;
        order[m] = order[other];
        order[other] = m;
    }
    int64_t stride = box->element_size;
    int odds = 2 * box->rank + 2;
    for (int m = 0; m < box->rank; m++) {
        PackMode *mode = &box->modes[order[m]];
        int64_t *side = source ? &mode->from : &mode->to;
        if (awkward && source && one_in(random, odds)) {
            *side = one_in(random, 4) ? stride : 0;
            continue;
        }
        if (awkward && one_in(random, odds))
            stride *= random_between(random, 2, 5);
        if (awkward && one_in(random, odds))
            stride += box->element_size * random_between(random, 1, 20);
        *side = awkward && one_in(random, odds) ? -stride : stride;
        stride *= mode->extent;
    }
}

static void check_random_boxes(uint64_t seed, int count, int lowest_rank, int highest_rank,
                               int longest) {
    Random random = {seed};
    while (count > 0) {
        Case box = {.element_size = 1 << random_between(&random, 0, 4),
                    .rank = (int)random_between(&random, lowest_rank, highest_rank)};
        int64_t room = 30000 / box.element_size;
        for (int m = 0; m < box.rank; m++) {
            int64_t limit = one_in(&random, 2) ? MIN(longest, 9) : longest;
            box.modes[m].extent = random_between(&random, 1, MIN(limit, room));
            room /= box.modes[m].extent;
        }
        int awkward = (int)random_between(&random, 0, 3);
        draw_side(&random, &box, true, awkward & 1);
        draw_side(&random, &box, false, awkward & 2);
        count -= check(&box);
    }
}

static void few_long_modes(void **state) {
    (void)state;
    check_random_boxes(1, 12000, 0, 3, 200);
}

static void several_short_modes(void **state) {
    (void)state;
    check_random_boxes(2, 4000, 3, 7, 20);
}

static void many_tiny_modes(void **state) {
    (void)state;
    check_random_boxes(3, 500, 8, LW_MAX_RANK, 2);
    check_random_boxes(4, 500, 6, 14, 4);
}

static void every_small_transpose(void **state) {
    (void)state;
    for (int size = 1; size <= 16; size *= 2)
        for (int64_t rows = 1; rows <= 3 + 128 / size; rows++)
            for (int64_t columns = 1; columns <= 3 + 64 / size; columns++) {
                Case there = {
                    size, 2, {{rows, columns * size, size}, {columns, size, rows * size}}};
                Case back = {size, 2, {{rows, size, columns * size}, {columns, rows * size, size}}};
                assert_true(check(&there) && check(&back));
            }
}

/* Otherwise the tests above could pass without reaching the vector code. */
static void common_boxes_use_vectors(void **state) {
    (void)state;
    static const struct {
        Case box;
        const char *method;
    } cases[] = {
        {{4, 2, {{64, 4, 256}, {64, 4096, 4}}}, "transposed tiles"},
        {{1, 2, {{16, 1, 256}, {256, 16, 1}}}, "tall transposed tiles"},
        {{1, 2, {{16, 256, 1}, {256, 1, 16}}}, "wide transposed tiles"},
        {{1, 2, {{3, 1, 1000}, {1000, 3, 1}}}, "permuted vectors"},
        {{4, 2, {{3, 0, 4}, {1000, 4, 12}}}, "permuted vectors"},
        {{2, 1, {{1000, -2, 2}}}, "permuted vectors"},
        {{8, 2, {{50, 8, 8}, {10, 1000, 400}}}, "runs"},
    };
    for (int c = 0; c < COUNT_OF(cases); c++)
        for (Isa isa = ISA_PORTABLE + 1; isa < ISA_COUNT; isa++) {
            if (!isa_is_available(isa))
                continue;
            Preparation job = {.box = &cases[c].box, .isa = isa};
            prepare_or_fail(&job);
            assert_string_equal(pack_method(job.packer), cases[c].method);
            arena_free(&job.arena);
        }
}

/* Strides of 2 and 3 elements share no element, yet neither mode lies inside the other. */
static void modes_that_are_woven_together(void **state) {
    (void)state;
    for (int64_t size = 1; size <= 16; size *= 2) {
        Case scatter = {(int)size, 2, {{50, size, 2 * size}, {2, 50 * size, 3 * size}}};
        Case gather = {(int)size, 2, {{50, 2 * size, size}, {2, 3 * size, 50 * size}}};
        assert_true(check(&scatter) && check(&gather));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_long_modes),           cmocka_unit_test(several_short_modes),
        cmocka_unit_test(many_tiny_modes),          cmocka_unit_test(every_small_transpose),
        cmocka_unit_test(common_boxes_use_vectors), cmocka_unit_test(modes_that_are_woven_together),
    };
    return cmocka_run_group_tests(tests, create_memory, destroy_memory);
}
