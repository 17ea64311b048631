#include "cpu/prefetch.h"

#include "base/numbers.h"
#include "cpu/boxes.h"
#include "cpu/row_groups.h"

enum {
    LONGEST_PIECE = 512,
    /* A core has about a hundred lines on their way, and drops any prefetch beyond those. So they
     * are issued a few at a time, spread evenly over the work on the present box. */
    STEP_BYTES = 1024,
    /* Packing a byte takes about as long as this many bytes of a kernel's instructions. */
    PACKING_COST = 15,
    LOADING_COST = 3,
    STREAMING_COST = 10,
};

/* Kernels and the processor prefetch well enough along long runs, and from box to adjacent box. */
static bool needs_fetching(const Loop *loop, int index) {
    const Port *port = &loop->ports[index];
    if (!port->is_far || port->is_packed || loop->only_copies || has_short_rows(loop))
        return port->is_far;
    Run run = run_in_box(loop, index, NULL);
    bool is_one_run = true;
    for (int i = 0; i < loop->nest.rank; i++) {
        const Mode *mode = &loop->nest.modes[i];
        is_one_run &= has_bit(run.modes, i) || mode->strides[index] == 0 ||
                      (mode->box == 1 && run.next_mode >= 0 && i > run.next_mode);
    }
    return (loop->streams && port->is_written) ||
           (!is_one_run && run.bytes < 2 * UNAIDED_RUN_BYTES);
}

void plan_fetching(Loop *loop) {
    int64_t elements = 1, bytes = 0, kernel_cost = (int64_t)loop->pass->cost, cost = 0;
    for (int i = 0; i < loop->nest.rank; i++)
        elements *= loop->nest.modes[i].box;
    loop->fetches_ahead = false;
    for (int i = 0; i < loop->port_count; i++) {
        Port *port = &loop->ports[i];
        bool is_streamed = loop->streams && port->is_written;
        port->is_fetched_ahead = needs_fetching(loop, i);
        loop->fetches_ahead |= port->is_fetched_ahead;
        bytes += port->is_fetched_ahead && !is_streamed ? port->size : 0;
        kernel_cost += port->size * (int64_t)(is_streamed ? STREAMING_COST : LOADING_COST);
        cost += port->is_packed && port->is_far ? port->size * (int64_t)PACKING_COST : 0;
    }
    cost = MAX(cost + (loop->only_copies ? 0 : kernel_cost), 1);
    int64_t steps = MAX(divide_up(elements * bytes, STEP_BYTES), 1), kernel_steps = steps;
    for (Port *port = loop->ports; port < loop->ports + loop->port_count; port++) {
        if (port->is_packed && port->is_far)
            port->pack_steps = (steps * port->size * PACKING_COST + cost / 2) / cost;
        port->pack_steps = MIN(port->pack_steps, kernel_steps);
        kernel_steps -= port->pack_steps;
    }
    loop->steps_per_box = steps;
    loop->rows_per_step = divide_up(divide_up(elements, row_lanes(loop)), MAX(kernel_steps, 1));
    if (loop->form == FORM_COLUMNS)
        loop->rows_per_step = round_up(loop->rows_per_step, MOST_GROUPED_ROWS);
}

static void repeat_pieces(BoxMemory *memory, int64_t times, int64_t stride) {
    int64_t count = memory->count;
    for (int64_t i = count; i < times * count; i++)
        memory->offsets[i] = memory->offsets[i - count] + stride;
    memory->count *= times;
}

BoxMemory box_memory(const Loop *loop, int port, const int64_t *box, Arena *keep) {
    const Nest *nest = &loop->nest;
    BoxMemory memory = {.count = 1, .only_ends = loop->streams && loop->ports[port].is_written};
    Run run = run_in_box(loop, port, box);
    if (memory.only_ends) {
        run = (Run){.bytes = loop->ports[port].size, .modes = bit(loop->lane_modes) - 1};
        for (int i = 0; i < loop->lane_modes; i++)
            run.bytes *= box[i];
    }
    int64_t pieces = memory.only_ends ? 1 : divide_up(run.bytes, LONGEST_PIECE);
    int64_t count = pieces, start = 0;
    for (int i = 0; i < nest->rank; i++) {
        int64_t stride = nest->modes[i].strides[port];
        start += has_bit(run.modes, i) ? (box[i] - 1) * MIN(stride, 0) : 0;
        count *= has_bit(run.modes, i) || stride == 0 ? 1 : box[i];
    }
    memory.offsets = ARENA_NEW(keep, int64_t, count);
    memory.offsets[0] = start;
    memory.piece_bytes = divide_up(run.bytes, pieces);
    repeat_pieces(&memory, pieces, memory.piece_bytes);

    for (int i = 0; i < nest->rank; i++) {
        if (!has_bit(run.modes, i) && nest->modes[i].strides[port] != 0)
            repeat_pieces(&memory, box[i], nest->modes[i].strides[port]);
    }
    return memory;
}

/* Into the first cache: requests for the outer ones are dropped more readily. */
static void prefetch_line(uintptr_t address) {
    __builtin_prefetch(address_of(address), 0, 3);
}

void prefetch_pieces(const BoxMemory *memory, uintptr_t box, int64_t first, int64_t end) {
    uintptr_t bytes = (uintptr_t)memory->piece_bytes;
    for (int64_t piece = first; piece < end; piece++) {
        uintptr_t start = box + (uintptr_t)memory->offsets[piece];
        if (memory->only_ends) {
            if (start % CACHE_LINE)
                prefetch_line(start);
            if ((start + bytes) % CACHE_LINE)
                prefetch_line(start + bytes);
            continue;
        }
        /* The count is the same for every piece, so that the branch is predicted. */
        for (uintptr_t at = 0; at < bytes; at += CACHE_LINE)
            prefetch_line(start + at);
        prefetch_line(start + bytes - 1);
    }
}
