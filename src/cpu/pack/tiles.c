/* Plans a transpose. Each side has a group of axes that together are contiguous on it. An index
 * into one side's group selects a row of the other side through a table, so a tile neither knows
 * nor cares how many axes there are. */
#include "cpu/pack/methods.h"

/* A group this many tiles long wastes little on its ragged end. */
enum { ALIASING_BYTES = 512, ENOUGH_TILES = 4, SHUFFLE_COST = 1 };

static Side other_side(Side side) {
    return side == FROM ? TO : FROM;
}

static bool grow_group(const PackBox *box, Side side, Group *group, uint64_t *taken) {
    int64_t bytes = group->extent * box->width;
    if (bytes % WIDEST_VECTOR == 0 || bytes >= (int64_t)ENOUGH_TILES * WIDEST_VECTOR)
        return false;
    for (int a = 0; a < box->rank; a++)
        if (box->axes[a].reach[side] == bytes && !has_bit(*taken, a)) {
            *taken |= bit(a);
            group->axes[group->count++] = (uint8_t)a;
            group->extent *= box->axes[a].extent;
            return true;
        }
    return false;
}

/* An axis that would suit both groups goes to the shorter. */
static void find_groups(const PackBox *box, Group *groups) {
    for (Side side = FROM; side <= TO; side++) {
        groups[side].extent = 1;
        groups[side].count = 0;
    }
    uint64_t taken = 0;
    for (bool grew = true; grew;) {
        Side shorter = groups[FROM].extent < groups[TO].extent ? FROM : TO;
        Side longer = other_side(shorter);
        grew = grow_group(box, shorter, &groups[shorter], &taken) ||
               grow_group(box, longer, &groups[longer], &taken);
    }
}

/* The contiguous bytes of each of a tile's rows. */
static int row_size(const VectorUnit *unit, TileShape shape, Side side) {
    return shape == (side == FROM ? TILE_TALL : TILE_WIDE) ? LANE : unit->size;
}

static int64_t cost_of_tiles(const PackBox *box, const Group *groups, const VectorUnit *unit,
                             TileShape shape) {
    int width_bits = __builtin_ctzll((uint64_t)box->width);
    int64_t tiles = 1, rows[2];
    for (Side side = FROM; side <= TO; side++) {
        int64_t length = row_size(unit, shape, side) >> width_bits;
        if (groups[side].extent < length)
            return NO_WAY;
        tiles *= ((groups[side].extent - 1) >> __builtin_ctzll((uint64_t)length)) + 1;
        rows[other_side(side)] = length;
    }
    int64_t vectors = MIN(rows[FROM], rows[TO]);
    int rounds = __builtin_ctzll((uint64_t)vectors);
    int64_t shuffles = vectors * rounds + MAX(rows[FROM], rows[TO]) - vectors;
    return tiles *
           (rows[FROM] * LOAD_COST + shuffles * SHUFFLE_COST + rows[TO] * STORE_COST + CELL_COST);
}

int64_t tiles_estimate(const PackBox *box, const VectorUnit *const *units, int unit_count,
                       TilePlan *plan) {
    if (box->width > LANE || (box->width & (box->width - 1)) != 0)
        return NO_WAY;
    find_groups(box, plan->groups);
    int64_t shorter = MIN(plan->groups[FROM].extent, plan->groups[TO].extent), best = NO_WAY;
    if (shorter * box->width < LANE)
        return NO_WAY;
    for (int u = unit_count - 1; u >= 0; u--)
        for (TileShape shape = 0; shape < (u > 0 ? TILE_SHAPE_COUNT : 1); shape++) {
            int64_t cost = cost_of_tiles(box, plan->groups, units[u], shape);
            if (cost < best) {
                best = cost;
                plan->unit = units[u];
                plan->shape = shape;
            }
        }
    return best * (box->runs / (plan->groups[FROM].extent * plan->groups[TO].extent));
}

/* The table must stay short, so it takes only a chunk of a long last axis: if it can, one that
 * makes a whole number of tiles. */
static int64_t chunk_of_last_axis(int64_t extent, int64_t inner, int64_t length) {
    int64_t longest = length * 2 * ENOUGH_TILES;
    int64_t exact = MAX(length >> __builtin_ctzll((uint64_t)inner), 1);
    if (inner > 1 && inner * extent <= longest && extent % exact != 0)
        return extent;
    return MIN(extent, inner * exact <= longest ? exact : divide_up(longest / 2, inner));
}

/* Returns the other side's table of rows, and adds the axis that moves a tile along it. */
static const int64_t *build_group(Arena *arena, const TilePlan *plan, Side side, PackBox *box) {
    const Group *group = &plan->groups[side];
    Side other = other_side(side);
    int64_t length = row_size(plan->unit, plan->shape, side) / box->width, count = 1;
    for (int i = 0; i < group->count; i++) {
        Axis *axis = &box->axes[group->axes[i]];
        if (axis->stride.bytes[side] < 0)
            reverse_axis(box, axis);
        axis->chunk =
            i + 1 < group->count ? axis->extent : chunk_of_last_axis(axis->extent, count, length);
        count *= axis->chunk;
    }
    Axis along = {.extent = count, .chunk = length};
    along.stride.bytes[side] = along.reach[side] = box->width;
    along.stride.rows[other] = 1;
    int64_t *rows = ARENA_NEW(arena, int64_t, count);
    count = 1;
    for (int i = 0; i < group->count; i++) {
        const Axis *axis = &box->axes[group->axes[i]];
        count = repeat_offsets(rows, count, axis->chunk, axis->stride.bytes[other]);
        along.reach[other] = MAX(along.reach[other], axis->reach[other] - 1);
    }
    box->axes[box->rank++] = along;
    return rows;
}

void tiles_build(Arena *arena, const TilePlan *plan, PackBox *box, Packer *packer) {
    static const char *const methods[] = {"transposed tiles", "tall transposed tiles",
                                          "wide transposed tiles"};
    packer->method = methods[plan->shape];
    packer->copy = plan->unit->copy_tiles;
    packer->tile.shape = plan->shape;
    packer->tile.rows[TO] = build_group(arena, plan, FROM, box);
    packer->tile.rows[FROM] = build_group(arena, plan, TO, box);
    /* Rows that compete for the same sets of the cache have to be finished one band at a time. */
    if (box->width < LANE && packer->tile.rows[TO][1] % ALIASING_BYTES == 0)
        box->far = TO;
}
