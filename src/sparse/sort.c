/* A stable radix sort from the most significant bits, which then sums duplicates.
 *
 * One pass over memory deals the entries into buckets that fit the cache. Each bucket is dealt
 * again into piles of a few entries, so that each is near its place, and finds it by counting. */
#include "sparse/pattern.h"

enum {
    BUCKET_ENTRIES = 4096,
    MOST_DIGIT_BITS = 11,
    MOST_PILES = 1 << MOST_DIGIT_BITS,
    BATCH = 256 /* of additions */
};

typedef struct SortedCopy {
    struct SortedCopy *next;
    Pattern pattern;
    int16_t shifts[LW_MAX_RANK];
} SortedCopy;

typedef struct Entries {
    uint64_t *keys;
    char *values;
} Entries;

typedef struct Span {
    int64_t first, end;
} Span;

/* The buckets that one task finishes. */
typedef struct Share {
    int first_bucket, end_bucket;
    int64_t largest, count;
    char *scratch;
} Share;

typedef struct Sort {
    const Routines *routines;
    const Pattern *pattern;
    const Space *space;
    const CpuKernel *add; /* NULL to keep duplicates */
    int size, tasks, buckets, shift;
    int64_t *places; /* by task and bucket: a count, and then where its next entry goes */
    int64_t *bucket_starts;
    char *blocks;
    Share *shares;
    Entries sorted;
    bool is_dealing;
    atomic_bool has_bad_index;
} Sort;

typedef struct Workbench {
    const Sort *sort;
    Entries piled;
    int64_t *pile_starts;
    Span *waiting;
    int32_t *moves;
    char *addends[2];
    void *kernel_scratch;
} Workbench;

enum { BLOCK_BYTES = (BLOCK + SLACK) * (sizeof(uint64_t) + sizeof(int32_t)) };

static Entries entries_from(Entries entries, int size, int64_t first) {
    return (Entries){entries.keys + first, entries.values + first * size};
}

static void move_entries(Entries to, Entries from, int size, int64_t count) {
    memmove(to.keys, from.keys, (size_t)count * sizeof *to.keys);
    memmove(to.values, from.values, (size_t)(count * size));
}

static void count_digits(int64_t *counts, const uint64_t *keys, uint64_t least, int shift,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++)
        counts[(keys[i] - least) >> shift]++;
}

ALWAYS_INLINE void deal(int size, Entries to, int64_t *places, const uint64_t *keys,
                        const char *values, uint64_t least, int shift, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = keys[i];
        int64_t place = places[(key - least) >> shift]++;
        to.keys[place] = key;
        copy_element(size, to.values, place, values, i);
    }
}

static void count_or_deal_share(void *argument, int32_t task) {
    Sort *sort = argument;
    const Pattern *pattern = sort->pattern;
    uint64_t *keys = (uint64_t *)(sort->blocks + (size_t)task * BLOCK_BYTES);
    int64_t *places = sort->places + (int64_t)task * MOST_PILES;
    Reader reader = reader_at(pattern, share_from(pattern->count, task, sort->tasks),
                              share_from(pattern->count, task + 1, sort->tasks));
    if (!sort->is_dealing)
        memset(places, 0, (size_t)sort->buckets * sizeof *places);
    while (reader.position < reader.end) {
        const char *values = pattern->values + reader.position * sort->size;
        int count = reader_keys(&reader, sort->space, sort->routines, BLOCK, (Tag){0}, keys,
                                (int32_t *)(keys + BLOCK + SLACK));
        if (count == 0) {
            sort->has_bad_index = true;
            return;
        }
        if (sort->is_dealing)
            WITH_SIZE(sort->size, deal, sort->sorted, places, keys, values, 0, sort->shift, count);
        else
            count_digits(places, keys, 0, sort->shift, count);
    }
}

/* Deals a span, whose keys are within `range` of `least`, into the same span of `to`. Piles that
 * are too tall to settle join the waiting list. Returns the height of the tallest other one. */
static int make_piles(const Workbench *bench, Entries to, Entries from, Span span, uint64_t least,
                      uint64_t range, int *waiting) {
    int size = bench->sort->size;
    int64_t count = span.end - span.first;
    int digit_bits = MIN(log2_up(count / 2), MOST_DIGIT_BITS);
    int shift = MAX(log2_up((int64_t)range + 1) - digit_bits, 0);
    int64_t piles = (int64_t)(range >> shift) + 1;
    int64_t *starts = bench->pile_starts;
    int64_t tallest = 1;
    from = entries_from(from, size, span.first);
    memset(starts, 0, (size_t)piles * sizeof *starts);
    count_digits(starts, from.keys, least, shift, count);
    for (int64_t pile = 0, place = span.first; pile < piles; pile++) {
        int64_t height = starts[pile];
        starts[pile] = place;
        place += height;
        if (height <= SLACK)
            tallest = MAX(tallest, height);
        else if (shift > 0)
            bench->waiting[(*waiting)++] = (Span){place - height, place};
    }
    WITH_SIZE(size, deal, to, starts, from.keys, from.values, least, shift, count);
    return shift > 0 ? (int)tallest : 1;
}

ALWAYS_INLINE void apply_moves(int size, Entries to, Entries from, const int32_t *moves,
                               int64_t first, int count) {
    for (int64_t i = first; i < first + count; i++) {
        int64_t place = i + moves[i - first];
        to.keys[place] = from.keys[i];
        copy_element(size, to.values, place, from.values, i);
    }
}

/* `to` may overlap `bucket`. */
static void sort_bucket(const Workbench *bench, Entries to, Entries bucket, int64_t count,
                        uint64_t first_key) {
    const Sort *sort = bench->sort;
    Entries piled = bench->piled;
    int waiting = 0;
    int tallest = make_piles(bench, piled, bucket, (Span){0, count}, first_key,
                             bit(sort->shift) - 1, &waiting);
    while (waiting > 0) {
        Span span = bench->waiting[--waiting];
        uint64_t least = UINT64_MAX;
        uint64_t most = 0;
        for (int64_t i = span.first; i < span.end; i++) {
            least = MIN(least, piled.keys[i]);
            most = MAX(most, piled.keys[i]);
        }
        move_entries(entries_from(bucket, sort->size, span.first),
                     entries_from(piled, sort->size, span.first), sort->size,
                     span.end - span.first);
        int height = make_piles(bench, piled, bucket, span, least, most - least, &waiting);
        tallest = MAX(tallest, height);
    }
    for (int i = 0; i < 2 * SLACK; i++)
        piled.keys[count + i] = KEY_SENTINEL;
    for (int64_t first = 0; first < count; first += BLOCK) {
        int length = (int)MIN(count - first, BLOCK);
        sort->routines->settle(bench->moves, piled.keys + first, tallest - 1, length);
        WITH_SIZE(sort->size, apply_moves, to, piled, bench->moves, first, length);
    }
}

/* Adds each set of duplicates to its first value. A round takes one addend from every set. */
ALWAYS_INLINE void add_to_heads(int size, const Workbench *bench, Entries entries, int64_t count,
                                int64_t *heads, int sets) {
    PortArgument ports[] = {{bench->addends[0], 0}, {bench->addends[1], 0}, {bench->addends[0], 0}};
    for (int64_t step = 1; sets > 0; step++) {
        for (int i = 0; i < sets; i++) {
            copy_element(size, bench->addends[0], i, entries.values, heads[i]);
            copy_element(size, bench->addends[1], i, entries.values, heads[i] + step);
        }
        run_kernel(bench->sort->add, ports, sets, bench->kernel_scratch);
        int left = 0;
        for (int i = 0; i < sets; i++) {
            int64_t head = heads[left] = heads[i];
            copy_element(size, entries.values, head, bench->addends[0], i);
            left += head + step + 1 < count && entries.keys[head + step + 1] == entries.keys[head];
        }
        sets = left;
    }
}

ALWAYS_INLINE int64_t sum_duplicates(int size, const Workbench *bench, Entries entries,
                                     int64_t count) {
    const uint64_t *keys = entries.keys;
    int64_t heads[BATCH];
    int64_t kept = 1;
    for (int64_t i = 0; i + 1 < count;) {
        int sets = 0;
        for (; i + 1 < count && sets < BATCH; i++) {
            heads[sets] = i;
            sets += (keys[i] == keys[i + 1]) & (i == 0 || keys[i] != keys[i - 1]);
        }
        add_to_heads(size, bench, entries, count, heads, sets);
    }
    uint64_t previous = keys[0];
    for (int64_t i = 1; i < count; i++) {
        uint64_t key = entries.keys[kept] = keys[i];
        copy_element(size, entries.values, kept, entries.values, i);
        kept += key != previous;
        previous = key;
    }
    return kept;
}

static Workbench lay_out_bench(const Sort *sort, int64_t largest, uintptr_t *cursor) {
    Workbench bench = {.sort = sort};
    carve(cursor, SLACK, sizeof(uint64_t));
    bench.piled.keys = carve(cursor, largest + 2 * SLACK, sizeof(uint64_t));
    bench.piled.values = carve(cursor, largest, sort->size);
    bench.pile_starts = carve(cursor, MOST_PILES, sizeof(int64_t));
    bench.waiting = carve(cursor, largest / SLACK, sizeof(Span));
    bench.moves = carve(cursor, BLOCK, sizeof(int32_t));
    for (int i = 0; i < 2; i++)
        bench.addends[i] = carve(cursor, BATCH, sort->size);
    bench.kernel_scratch = carve(cursor, sort->add ? (int64_t)sort->add->scratch_size : 0, 1);
    return bench;
}

static void finish_share(void *argument, int32_t task) {
    const Sort *sort = argument;
    Share *share = &sort->shares[task];
    Workbench bench = lay_out_bench(sort, share->largest, &(uintptr_t){(uintptr_t)share->scratch});
    int64_t written = sort->bucket_starts[share->first_bucket];
    memset(bench.piled.keys - SLACK, 0, SLACK * sizeof(uint64_t));
    for (int bucket = share->first_bucket; bucket < share->end_bucket; bucket++) {
        int64_t first = sort->bucket_starts[bucket];
        int64_t count = sort->bucket_starts[bucket + 1] - first;
        if (count == 0)
            continue;
        Entries to = entries_from(sort->sorted, sort->size, written);
        sort_bucket(&bench, to, entries_from(sort->sorted, sort->size, first), count,
                    (uint64_t)bucket << sort->shift);
        if (sort->add && !sort->routines->keys_rise(to.keys, count))
            count = WITH_SIZE(sort->size, sum_duplicates, &bench, to, count);
        written += count;
    }
    share->count = written - sort->bucket_starts[share->first_bucket];
}

static void place_buckets(Sort *sort) {
    int64_t place = 0;
    for (int bucket = 0; bucket < sort->buckets; bucket++) {
        sort->bucket_starts[bucket] = place;
        for (int64_t task = 0; task < sort->tasks; task++) {
            int64_t count = sort->places[task * MOST_PILES + bucket];
            sort->places[task * MOST_PILES + bucket] = place;
            place += count;
        }
    }
    sort->bucket_starts[sort->buckets] = place;
}

static void share_buckets(Sort *sort, Pool *pool) {
    const int64_t *starts = sort->bucket_starts;
    for (int task = 0, bucket = 0; task < sort->tasks; task++) {
        Share *share = &sort->shares[task];
        int64_t end = share_from(sort->pattern->count, task + 1, sort->tasks);
        share->first_bucket = bucket;
        for (; bucket < sort->buckets && (starts[bucket] + starts[bucket + 1]) / 2 < end; bucket++)
            share->largest = MAX(share->largest, starts[bucket + 1] - starts[bucket]);
        share->end_bucket = bucket;
        uintptr_t bytes = 0;
        lay_out_bench(sort, share->largest, &bytes);
        share->scratch = pool_take(pool, (int64_t)bytes, 1);
    }
}

void pattern_sort(Evaluation *evaluation, Pattern *pattern, const Space *space,
                  bool sums_duplicates) {
    Pool *pool = evaluation->pool;
    int digit_bits = log2_up(pattern->count / BUCKET_ENTRIES + 1) + 1;
    digit_bits = MIN(MIN(digit_bits, MOST_DIGIT_BITS), space->key_bits);
    Sort sort = {.routines = evaluation->routines,
                 .pattern = pattern,
                 .space = space,
                 .size = value_size(pattern),
                 .tasks = tasks_worth(evaluation, (double)pattern->count),
                 .buckets = 1 << digit_bits,
                 .shift = space->key_bits - digit_bits};
    if (sums_duplicates)
        sort.add =
            add_kernel(evaluation->compiler, evaluation->scope, pattern->tensor->tensor.type);
    sort.sorted = (Entries){pool_take(pool, pattern->count, sizeof(uint64_t)),
                            pool_take(pool, pattern->count, sort.size)};
    sort.bucket_starts = SCRATCH(evaluation, int64_t, sort.buckets + 1);
    sort.shares = SCRATCH(evaluation, Share, sort.tasks);
    sort.places = pool_take(pool, sort.tasks, MOST_PILES * sizeof(int64_t));
    sort.blocks = pool_take(pool, sort.tasks, BLOCK_BYTES);
    run_shares(evaluation, sort.tasks, count_or_deal_share, &sort);
    if (sort.has_bad_index)
        check_indices(pattern);
    place_buckets(&sort);
    sort.is_dealing = true;
    run_shares(evaluation, sort.tasks, count_or_deal_share, &sort);
    pool_drop(pool, sort.blocks);
    pool_drop(pool, sort.places);

    share_buckets(&sort, pool);
    run_shares(evaluation, sort.tasks, finish_share, &sort);
    pattern->count = 0;
    for (const Share *share = sort.shares; share < sort.shares + sort.tasks; share++) {
        int64_t first = sort.bucket_starts[share->first_bucket];
        if (first != pattern->count)
            move_entries(entries_from(sort.sorted, sort.size, pattern->count),
                         entries_from(sort.sorted, sort.size, first), sort.size, share->count);
        pattern->count += share->count;
        pool_drop(pool, share->scratch);
    }
    pattern->keys = sort.sorted.keys;
    pattern->values = sort.sorted.values;
}

void pattern_make_canonical(Evaluation *evaluation, Pattern *pattern, const Space *space) {
    SortedCopy wanted = {.next = evaluation->sorted_copies};
    for (int axis = 0; axis < pattern->tensor->tensor.rank; axis++) {
        if (pattern->axes[axis] != NO_AXIS)
            wanted.shifts[axis] = space->shifts[pattern->axes[axis]];
    }
    for (const SortedCopy *copy = wanted.next; copy; copy = copy->next) {
        if (copy->pattern.tensor == pattern->tensor &&
            memcmp(copy->shifts, wanted.shifts, sizeof wanted.shifts) == 0) {
            const int *axes = pattern->axes;
            *pattern = copy->pattern;
            pattern->axes = axes;
            return;
        }
    }
    pattern_sort(evaluation, pattern, space, true);
    wanted.pattern = *pattern;
    evaluation->sorted_copies = arena_copy(&evaluation->scope->arena, &wanted, sizeof wanted);
}
