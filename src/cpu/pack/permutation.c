/* Plans a permutation. The cell is the least part of the box that fills a vector on each side. This
 * one rule covers interleaving, reversal, steps, gaps, repeats and small axes in any order. */
#include <string.h>

#include "cpu/pack/methods.h"

enum {
    /* While the map of a cell is built, a position is a segment's number and a byte within it. */
    SEGMENT_BITS = 10,
    /* Stays negative whatever positions are added to it or taken from it. */
    GAP = -(MOST_SPOTS << SEGMENT_BITS),
    TABLE_COST = 3,
    BATCH = 8,
    MAP_SIZE = MOST_SPOTS * WIDEST_VECTOR + BATCH,
};

typedef Position Positions __attribute__((vector_size(BATCH * sizeof(Position))));

/* Takes as much of a side's innermost axes as fits in `room` bytes. */
static void fill_side(const PackBox *box, Side side, int64_t room, int *chunks) {
    int64_t span = box->width;
    for (int i = 0; i < box->rank; i++) {
        int a = box->order[side][i];
        const Axis *axis = &box->axes[a];
        if (axis->reach[side] < span)
            continue;
        int64_t chunk = MIN(axis->extent, (room - span) / axis->reach[side] + 1);
        chunks[a] = MAX(chunks[a], (int)chunk);
        if (chunk < axis->extent)
            return;
        span += (chunk - 1) * axis->reach[side];
    }
}

static bool moves_side(const PackBox *box, const int *chunks, int a, Side side) {
    return chunks[a] > 1 && box->axes[a].reach[side] != 0;
}

/* Tries each number of axes in the segment, for the fewest vectors. */
static Cover cover_side(const PackBox *box, const PermutePlan *plan, Side side) {
    int size_bits = __builtin_ctz((unsigned)plan->unit->size);
    Cover cover = {.span = box->width}, best = {.vectors = NO_WAY};
    int64_t segments[LW_MAX_RANK + 1];
    segments[box->rank] = 1;
    for (int i = box->rank - 1; i >= 0; i--) {
        int a = box->order[side][i];
        segments[i] = segments[i + 1] * (box->axes[a].reach[side] ? plan->chunks[a] : 1);
    }
    for (int i = 0;; i++) {
        cover.inner_axes = i;
        cover.vectors_per_segment = ((cover.span - 1) >> size_bits) + 1;
        cover.vectors = cover.vectors_per_segment * segments[i];
        if (cover.vectors < best.vectors)
            best = cover;
        while (i < box->rank && !moves_side(box, plan->chunks, box->order[side][i], side))
            i++;
        if (i == box->rank)
            return best;
        int a = box->order[side][i];
        int64_t reach = box->axes[a].reach[side];
        if (reach < cover.span || (reach > cover.span && !plan->unit->has_masks))
            return best;
        cover.has_gaps |= reach > cover.span;
        cover.span += (plan->chunks[a] - 1) * reach;
    }
}

/* Cuts the outermost axes of a side until it needs few enough vectors. True if it cut any. */
static bool limit_side(const PackBox *box, PermutePlan *plan, Side side) {
    for (bool cut = false;; cut = true) {
        plan->covers[side] = cover_side(box, plan, side);
        int64_t vectors = plan->covers[side].vectors;
        if (vectors <= MOST_SPOTS)
            return cut;
        int i = box->rank - 1;
        while (i > 0 && !moves_side(box, plan->chunks, box->order[side][i], side))
            i--;
        int *chunk = &plan->chunks[box->order[side][i]];
        *chunk = (int)MAX(*chunk * (int64_t)MOST_SPOTS / vectors, 1);
    }
}

static int padded_load_count(const PermutePlan *plan) {
    int64_t count = plan->covers[FROM].vectors;
    return (int)(count <= 4 ? count : count <= 8 ? round_up(count, 2) : round_up(count, 4));
}

static int64_t plan_cell(const PackBox *box, int64_t room, PermutePlan *plan) {
    const PermuteUnit *unit = plan->unit;
    for (int a = 0; a < box->rank; a++)
        plan->chunks[a] = 1;
    fill_side(box, FROM, room, plan->chunks);
    fill_side(box, TO, room, plan->chunks);
    limit_side(box, plan, FROM);
    if (limit_side(box, plan, TO))
        plan->covers[FROM] = cover_side(box, plan, FROM);
    if (!unit->has_masks && MIN(plan->covers[FROM].span, plan->covers[TO].span) < unit->size)
        return NO_WAY;
    int64_t cells = 1, loads = padded_load_count(plan), stores = plan->covers[TO].vectors;
    for (int a = 0; a < box->rank; a++)
        cells *= divide_up(box->axes[a].extent, plan->chunks[a]);
    int64_t picking = is_small_permutation(loads, stores) ? loads : TABLE_COST + loads * 3 / 2;
    int64_t shuffling = stores * picking / (unit->has_twin ? 2 : 1);
    return cells * (loads * LOAD_COST + shuffling + stores * STORE_COST + CELL_COST);
}

int64_t permutation_estimate(const PackBox *box, const PermuteUnit *unit, PermutePlan *plan) {
    if (box->width >= unit->size)
        return NO_WAY;
    plan->unit = unit;
    int64_t cost = plan_cell(box, unit->size, plan);
    /* Without masks, a cell must be at least a vector long. */
    return cost == NO_WAY ? plan_cell(box, 2 * (int64_t)unit->size, plan) : cost;
}

/* Entries `to` onwards become those at the start of the map, plus `added`. A batch may spill a few
 * gaps past the end. */
static void copy_positions(Position *map, int to, int count, int added) {
    const Positions indices = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int i = 0; i < count; i += BATCH) {
        Positions batch;
        memcpy(&batch, map + i, sizeof batch);
        Positions wanted = indices < (Position)(count - i);
        batch = ((batch + (Position)added) & wanted) | (~wanted & (Position)GAP);
        memcpy(map + to + i, &batch, sizeof batch);
    }
}

static void start_map(Position *map, int64_t size, int64_t width, int first) {
    for (int i = 0; i < size; i++)
        map[i] = GAP;
    for (int i = 0; i < width; i++)
        map[i] = (Position)(first + i);
}

/* Extends a map of `span` entries along an axis, by doubling. Returns its new span. */
static int repeat_positions(Position *map, int span, int chunk, int stride, int added) {
    for (int done = 1; done < chunk; done *= 2) {
        int more = MIN(done, chunk - done);
        copy_positions(map, done * stride, (more - 1) * stride + span, done * added);
    }
    return (chunk - 1) * stride + span;
}

/* The last vector of a segment moves back, so that it does not pass the end. */
static int64_t offset_in_segment(const Cover *cover, int64_t vector, int size) {
    return MAX(MIN(vector * size, cover->span - size), 0);
}

/* Places a side's vectors. `steps` gets each axis's stride in a map of that side whose segments are
 * `pitch` apart. Returns the place of the cell's first element in that map. */
static int place_spots(const PackBox *box, const PermutePlan *plan, Side side, int pitch,
                       Spot *spots, int *steps) {
    const Cover *cover = &plan->covers[side];
    int64_t offsets[MOST_SPOTS], count = cover->vectors_per_segment;
    for (int64_t v = 0; v < count; v++)
        offsets[v] = offset_in_segment(cover, v, plan->unit->size);
    int first = 0;
    for (int i = 0; i < box->rank; i++) {
        int a = box->order[side][i], chunk = plan->chunks[a];
        int64_t stride = box->axes[a].stride.bytes[side];
        if (!moves_side(box, plan->chunks, a, side)) {
            steps[a] = 0;
        } else if (i < cover->inner_axes) {
            steps[a] = (int)stride;
            first -= (chunk - 1) * MIN(steps[a], 0);
        } else {
            steps[a] = pitch;
            pitch *= chunk;
            count = repeat_offsets(offsets, count, chunk, stride);
        }
    }
    for (int64_t v = 0; v < count; v++)
        spots[v].offset = offsets[v] - first;
    return first;
}

static void mask_loads(const PackBox *box, const PermutePlan *plan, Spot *loads) {
    const Cover *cover = &plan->covers[FROM];
    int size = plan->unit->size, span = (int)box->width;
    if (!cover->has_gaps) {
        for (int v = 0; v < cover->vectors; v++)
            loads[v].mask = UINT64_MAX >> (WIDEST_VECTOR - MIN(cover->span, size));
        return;
    }
    Position map[MAP_SIZE];
    start_map(map, cover->vectors_per_segment * size, box->width, 0);
    for (int i = 0; i < cover->inner_axes; i++) {
        int a = box->order[FROM][i];
        if (moves_side(box, plan->chunks, a, FROM))
            span = repeat_positions(map, span, plan->chunks[a], (int)box->axes[a].reach[FROM], 0);
    }
    for (int v = 0; v < cover->vectors; v++)
        loads[v].mask = v < cover->vectors_per_segment
                            ? plan->unit->mask_of(map + offset_in_segment(cover, v, size))
                            : loads[v - cover->vectors_per_segment].mask;
}

/* Turns segments and bytes within them into positions among the loads. */
static void number_by_loads(Position *map, int64_t count, const Cover *cover, int size) {
    Position pitch = (Position)(cover->vectors_per_segment * size);
    Position last = (Position)(pitch - size);
    Position moved = (Position)(last - offset_in_segment(cover, last / size, size));
    if (moved == 0 && cover->vectors == cover->vectors_per_segment)
        return;
    for (int64_t i = 0; i < count; i += BATCH) {
        Positions batch;
        memcpy(&batch, map + i, sizeof batch);
        Positions within = batch & ((1 << SEGMENT_BITS) - 1);
        batch =
            ((batch >> SEGMENT_BITS) * pitch + within + ((within >= last) & moved)) | (batch < 0);
        memcpy(map + i, &batch, sizeof batch);
    }
}

/* Sets the spots, and maps each byte of the destination's segments to a position. */
static void map_cell(const PackBox *box, const PermutePlan *plan, Spot *loads, Spot *stores,
                     Position *map) {
    int size = plan->unit->size, span = (int)box->width, steps[2][LW_MAX_RANK];
    int pitch = (int)plan->covers[TO].vectors_per_segment * size;
    int first = place_spots(box, plan, FROM, 1 << SEGMENT_BITS, loads, steps[FROM]);
    place_spots(box, plan, TO, pitch, stores, steps[TO]);
    start_map(map, plan->covers[TO].vectors * size, box->width, first);
    for (int a = 0; a < box->rank; a++)
        span = repeat_positions(map, span, plan->chunks[a], steps[TO][a], steps[FROM][a]);
    number_by_loads(map, plan->covers[TO].vectors * size, &plan->covers[FROM], size);
}

/* The twin of a cell is the next one along the axis that has the most. */
static void pair_cells(PackBox *box, Permutation *permutation) {
    Axis *longest = box->axes;
    for (Axis *axis = box->axes + 1; axis < box->axes + box->rank; axis++)
        if (axis->extent * longest->chunk > longest->extent * axis->chunk)
            longest = axis;
    int64_t distance = MIN(longest->chunk, longest->extent - longest->chunk);
    longest->chunk += distance;
    for (Side side = FROM; side <= TO; side++)
        permutation->twin[side] = distance * longest->stride.bytes[side];
}

void permutation_build(Arena *arena, const PermutePlan *plan, PackBox *box, Packer *packer) {
    const PermuteUnit *unit = plan->unit;
    const Cover *cover = &plan->covers[TO];
    int load_count = padded_load_count(plan), store_count = (int)cover->vectors;
    Spot *loads = ARENA_NEW(arena, Spot, load_count + store_count), *stores = loads + load_count;
    Position map[MAP_SIZE];
    map_cell(box, plan, loads, stores, map);
    if (unit->has_masks)
        mask_loads(box, plan, loads);
    for (int64_t v = plan->covers[FROM].vectors; v < load_count; v++)
        loads[v] = loads[0];

    int64_t table_size = unit->table_size + unit->table_size_per_load * load_count;
    char *tables = ARENA_NEW(arena, char, store_count *table_size + unit->size - LANE);
    tables += -(uintptr_t)tables & (uintptr_t)(unit->size - 1);
    for (int64_t s = 0, vector = 0; s < store_count; s++) {
        const Position *positions =
            map + (s - vector) * unit->size + offset_in_segment(cover, vector, unit->size);
        unit->write_table(tables + s * table_size, positions, load_count);
        if (unit->has_masks)
            stores[s].mask = unit->mask_of(positions);
        vector = vector + 1 < cover->vectors_per_segment ? vector + 1 : 0;
    }

    packer->method = "permuted vectors";
    packer->copy = unit->copy;
    packer->permutation = (Permutation){{load_count, store_count}, {loads, stores}, {0, 0}, tables};
    for (int a = 0; a < box->rank; a++)
        box->axes[a].chunk = plan->chunks[a];
    if (unit->has_twin)
        pair_cells(box, &packer->permutation);
}
