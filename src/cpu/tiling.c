/* Which modes of a nest are the lanes and the rows, and how large its boxes are.
 *
 * What the rest of the schedule relies on:
 * - All lane modes but the last are whole in a box, and equally long in the last tile.
 * - With FORM_ROWS the lane modes are reduced, and a row is at most longest_row lanes. With an
 *   index there is only one.
 * - With FORM_COLUMNS they are kept, except that with widening the last one is reduced, `wrap` is
 *   the widening times the other lane modes, and boxes along it are multiples of the widening.
 *   There is no widening with an index.
 * - Unless the states are exact, box_depth is at most most_depth. */
#include <string.h>

#include "base/numbers.h"
#include "cpu/schedule.h"

enum {
    SHORT_LANES = 24, /* fewer waste most of a kernel's row */
    GOOD_LANES = 256,
    CACHED_BYTES = 384 << 10,
    SWEPT_BYTES = 96 << 10,
    PACKED_BYTES = 24 << 10,
    PACKED_RUN_BYTES = 128
};

static void move_mode(Nest *nest, int from, int to) {
    Mode mode = nest->modes[from];
    memmove(nest->modes + to + 1, nest->modes + to, (size_t)(from - to) * sizeof mode);
    nest->modes[to] = mode;
}

static int64_t lanes_of(const Nest *nest, int count) {
    int64_t lanes = 1;
    for (int i = 0; i < count; i++)
        lanes *= nest->modes[i].extent;
    return lanes;
}

bool needs_packing(const Loop *loop, int port, int lane_modes) {
    const Port *own = &loop->ports[port];
    if (own->is_open || own->kind == BUFFER_INDEX)
        return false;
    int64_t expected = loop->nest.modes[0].strides[port] == 0 ? 0 : own->size;
    for (int i = 0; i < lane_modes; i++) {
        if (loop->nest.modes[i].strides[port] != expected)
            return true;
        expected *= loop->nest.modes[i].extent;
    }
    return false;
}

static int packed_bytes(const Loop *loop, int lane_modes) {
    int bytes = 0;
    for (int port = 0; port < loop->port_count; port++)
        bytes += needs_packing(loop, port, lane_modes) ? loop->ports[port].size : 0;
    return bytes;
}

int64_t box_depth(const Loop *loop) {
    int64_t depth = 1;
    int64_t lanes = 1;
    for (int i = 0; i < loop->nest.rank; i++) {
        const Mode *mode = &loop->nest.modes[i];
        lanes *= i < loop->lane_modes ? mode->box : 1;
        depth *= i >= loop->lane_modes && mode->is_reduced ? mode->box : 1;
    }
    return loop->wrap ? depth * divide_up(lanes, loop->wrap) : depth;
}

static bool is_whole(const Mode *mode) {
    return mode->extent == mode->last_extent;
}

/* How many leading modes make up enough lanes, among those that are reduced or not as the first. */
static int count_lane_modes(const Nest *nest) {
    int count = 1;
    if (nest->modes[0].extent >= SHORT_LANES)
        return count;
    while (count < nest->rank && lanes_of(nest, count) < GOOD_LANES / 2 &&
           is_whole(&nest->modes[count - 1]) &&
           nest->modes[count].is_reduced == nest->modes[0].is_reduced)
        count++;
    return count;
}

/* Brings the reduced modes, or the kept ones, to the front, until they make up enough lanes. */
static void bring_forward(Nest *nest, bool reduced) {
    for (int i = 0, count = 0; i < nest->rank && lanes_of(nest, count) < GOOD_LANES / 2; i++) {
        if (nest->modes[i].is_reduced == reduced)
            move_mode(nest, i, count++);
    }
}

static void choose_map_lanes(Loop *loop) {
    Nest *nest = &loop->nest;
    loop->lane_modes = count_lane_modes(nest);
    if (loop->lane_modes == 1 || nest->modes[1].extent < GOOD_LANES / 2)
        return;
    int flattened = packed_bytes(loop, loop->lane_modes);
    move_mode(nest, 1, 0);
    if (packed_bytes(loop, 1) < flattened)
        loop->lane_modes = 1;
    else
        move_mode(nest, 1, 0);
}

static void choose_fold_lanes(Loop *loop, const Program *program) {
    Nest *nest = &loop->nest;
    bool has_index = false;
    for (int port = 0; port < loop->port_count; port++)
        has_index |= loop->ports[port].kind == BUFFER_INDEX;
    int64_t kept = 1;
    for (int i = 0; i < nest->rank; i++)
        kept *= nest->modes[i].is_reduced ? 1 : nest->modes[i].extent;
    int leading = 1;
    while (leading < nest->rank && nest->modes[leading].is_reduced == nest->modes[0].is_reduced)
        leading++;
    int64_t run = lanes_of(nest, leading);

    bool few_kept = kept < 8 && lanes_of(nest, nest->rank) > kept * kept;
    if (nest->modes[0].is_reduced) {
        int64_t lanes = has_index ? nest->modes[0].extent : run;
        loop->form = lanes >= SHORT_LANES || few_kept ? FORM_ROWS : FORM_COLUMNS;
    } else if (!has_index && run < GOOD_LANES / 2 && leading < nest->rank &&
               run * nest->modes[leading].extent >= 2 * GOOD_LANES) {
        bool whole = true;
        for (int i = 0; i < leading; i++)
            whole &= is_whole(&nest->modes[i]);
        loop->form = FORM_COLUMNS;
        if (whole) {
            while (run * loop->states.widening < GOOD_LANES / 2 || loop->states.widening < 4)
                loop->states.widening *= 2;
            loop->lane_modes = leading + 1;
            loop->wrap = run * loop->states.widening;
            return;
        }
    } else {
        loop->form = few_kept && leading < nest->rank ? FORM_ROWS : FORM_COLUMNS;
    }
    if (nest->modes[0].extent < SHORT_LANES ||
        nest->modes[0].is_reduced != (loop->form == FORM_ROWS))
        bring_forward(nest, loop->form == FORM_ROWS);
    loop->lane_modes = loop->form == FORM_ROWS && has_index ? 1 : count_lane_modes(nest);
    if (loop->form == FORM_ROWS &&
        lanes_of(nest, loop->lane_modes) > longest_row(program, loop->pass))
        loop->wrap = longest_row(program, loop->pass);
}

static int64_t box_size(const Nest *nest) {
    int64_t size = 1;
    for (int i = 0; i < nest->rank; i++)
        size *= nest->modes[i].box;
    return size;
}

/* Grows the box along a mode towards `wanted`, as far as the depth of a sum allows. */
static void grow_box(Loop *loop, int index, int64_t wanted) {
    Mode *mode = &loop->nest.modes[index];
    bool is_last_lane = index == loop->lane_modes - 1;
    int64_t inner = is_last_lane ? lanes_of(&loop->nest, index) : 1;
    int64_t unit = !is_last_lane ? 1 : loop->states.widening > 1 ? loop->states.widening : 64;
    if (mode->is_reduced && !loop->states.is_exact && (!is_last_lane || loop->wrap)) {
        int64_t before = mode->box;
        mode->box = 1;
        int64_t depth = most_depth(loop) / box_depth(loop);
        mode->box = before;
        wanted = MIN(wanted, MAX(depth, 1) * (is_last_lane ? loop->wrap / inner : 1));
    }
    if (wanted < mode->extent) {
        wanted = MAX(wanted / unit, 1) * unit;
        wanted = round_up(divide_up(mode->extent, divide_up(mode->extent, wanted)), unit);
    }
    mode->box = MAX(mode->box, MIN(wanted, mode->extent));
}

/* Takes in enough of the port's own innermost modes that its cache lines are used whole. */
static void cover_run(Loop *loop, int port, int64_t most) {
    Nest *nest = &loop->nest;
    int64_t run = loop->ports[port].size;
    for (int64_t last = 0; run < PACKED_RUN_BYTES;) {
        int next = -1;
        for (int i = 0; i < nest->rank; i++) {
            int64_t stride = magnitude(nest->modes[i].strides[port]);
            if (stride > last && (next < 0 || stride < magnitude(nest->modes[next].strides[port])))
                next = i;
        }
        if (next < 0)
            return;
        last = magnitude(nest->modes[next].strides[port]);
        int64_t room = most / (box_size(nest) / nest->modes[next].box);
        grow_box(loop, next, MIN(divide_up(PACKED_RUN_BYTES, run), MAX(room, 1)));
        run *= nest->modes[next].box;
    }
}

/* One box for each task while its share fits a core's cache. Past that, boxes are small enough for
 * a backwards sweep to find the last ones still there. */
static int64_t map_box_size(const Loop *loop, int64_t total, int tasks) {
    int64_t bytes = 1;
    for (int port = 0; port < loop->port_count; port++)
        bytes += loop->nest.modes[0].strides[port] || loop->ports[port].is_open
                     ? loop->ports[port].size
                     : 0;
    int64_t share = divide_up(total, tasks);
    int64_t boxes = share <= CACHED_BYTES / bytes ? 1 : MIN(share / (SWEPT_BYTES / bytes + 1), 64);
    if (loop->nest.rank > 1 && tasks > 1)
        boxes = MAX(boxes, 8);
    return round_up(divide_up(share, MAX(boxes, 1)), 64);
}

void choose_boxes(Loop *loop, const Program *program, int tasks) {
    Nest *nest = &loop->nest;
    if (loop->pass->fold_count)
        choose_fold_lanes(loop, program);
    else
        choose_map_lanes(loop);
    int last_lane = loop->lane_modes - 1;
    for (int i = 0; i < last_lane; i++)
        nest->modes[i].box = nest->modes[i].extent;

    int packed = packed_bytes(loop, loop->lane_modes);
    int64_t total = lanes_of(nest, nest->rank);
    int64_t room = loop->form == FORM_MAP ? map_box_size(loop, total, tasks) : 1 << 16;
    if (packed) {
        room = MIN(room, PACKED_BYTES / packed);
        grow_box(loop, last_lane, divide_up(GOOD_LANES, lanes_of(nest, last_lane)));
        for (int port = 0; port < loop->port_count; port++) {
            if (needs_packing(loop, port, loop->lane_modes))
                cover_run(loop, port, 4 * PACKED_BYTES / packed);
        }
    }
    for (int i = last_lane; i < nest->rank; i++)
        grow_box(loop, i, MAX(room / (box_size(nest) / nest->modes[i].box), 1));

    int rows = loop->lane_modes;
    for (int i = rows + 1; i < nest->rank; i++) {
        if (nest->modes[rows].box < 16 && nest->modes[i].box > nest->modes[rows].box)
            rows = i;
    }
    if (rows < nest->rank)
        move_mode(nest, rows, loop->lane_modes);
}
