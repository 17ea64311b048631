/* The AArch64 target, and its scalar code: entry, exit, pointers and loop counters.
 *
 * An address has an index or an offset but not both, so a port's register follows the current
 * lane. A port that has no register keeps the start of its row in the frame. */
#include "cpu/jit/aarch64/aarch64.h"

enum {
    LOOP_ALIGNMENT = 32,
    FIRST_SAVED_GENERAL = 19,
    MOST_SAVED = 18,
    /* How far a conditional and a plain jump reach. */
    NEAR_REACH = 1 << 20,
    FAR_REACH = 1 << 27,
    /* More than a piece or a port ever takes in all the blocks together. */
    MOST_CODE_PER_PIECE = 1024
};

static const uint8_t port_registers[] = {6,  7,  8,  9,  10, 11, 12, 13, 14, 19,
                                         20, 21, 22, 23, 24, 25, 26, 27, 28};

static void load(Jit *jit, int reg, int base, size_t offset) {
    a64_put_transfer(jit, (Transfer){UNIT_X, true, reg, base, (int32_t)offset});
}

/* ---- Ports ---- */

static int element_shift(const Jit *jit, int port) {
    return log2_of(port_element_size(&jit->ir->ports[port]));
}

static bool follows_lane(const Jit *jit, int port) {
    return jit->ir->ports[port].section == IR_PER_LANE && jit->port_places[port] >= 0;
}

static void load_ports(Jit *jit, int reg) {
    load(jit, reg, X_ARGUMENTS, offsetof(KernelArguments, ports));
}

static void load_field(Jit *jit, int reg, int ports, int port, size_t offset) {
    load(jit, reg, ports, (size_t)port * sizeof(PortArgument) + offset);
}

static void transfer_row_start(Jit *jit, bool loads, int reg, int port) {
    a64_put_transfer(jit, (Transfer){UNIT_X, loads, reg, X_FRAME, -1 - jit->port_places[port]});
}

int a64_row_address(Jit *jit, int port) {
    int place = jit->port_places[port];
    if (jit->ir->ports[port].section == IR_PER_CALL) {
        load_ports(jit, X_ADDRESS);
        load_field(jit, X_ADDRESS, X_ADDRESS, port, offsetof(PortArgument, base));
    } else if (place < 0) {
        transfer_row_start(jit, true, X_ADDRESS, port);
    } else if (follows_lane(jit, port)) {
        a64_put(jit,
                a64_arithmetic(A64_SUB, X_ADDRESS, place, X_LANE_INDEX, element_shift(jit, port)));
    } else {
        return place;
    }
    return X_ADDRESS;
}

int a64_current_address(Jit *jit, int port) {
    if (follows_lane(jit, port))
        return jit->port_places[port];
    int row = a64_row_address(jit, port);
    if (jit->ir->ports[port].section != IR_PER_LANE)
        return row;
    a64_put(jit, a64_arithmetic(A64_ADD, X_ADDRESS, row, X_LANE_INDEX, element_shift(jit, port)));
    return X_ADDRESS;
}

static void prefetch(Jit *jit, int port, IrPrefetch ahead) {
    if (ahead.rows) {
        load_ports(jit, X_COUNT);
        load_field(jit, X_COUNT, X_COUNT, port, offsetof(PortArgument, row_stride));
    }
    a64_put_arithmetic(jit, A64_ADD, X_ADDRESS, a64_current_address(jit, port), ahead.bytes);
    if (ahead.rows)
        a64_put(jit, a64_arithmetic(A64_ADD, X_ADDRESS, X_ADDRESS, X_COUNT, log2_of(ahead.rows)));
    for (int at = 0; at < jit->step << element_shift(jit, port); at += CACHE_LINE)
        a64_put(jit, a64_prefetch(X_ADDRESS, at));
}

/* ---- Loops ---- */

static void begin(Jit *jit) {
    if ((int64_t)(jit->piece_count + jit->ir->port_count) * MOST_CODE_PER_PIECE > NEAR_REACH)
        jit->target.reach = FAR_REACH;
    jit_place_ports(jit, port_registers, COUNT_OF(port_registers));
    for (int i = 0; i < jit->ir->port_count; i++) {
        int place = jit->port_places[i];
        if (i == 0 || jit->port_places[i - 1] < 0)
            load_ports(jit, X_COUNT);
        if (jit->ir->ports[i].section == IR_PER_CALL)
            continue;
        load_field(jit, place < 0 ? X_COUNT : place, X_COUNT, i, offsetof(PortArgument, base));
        if (place < 0)
            transfer_row_start(jit, false, X_COUNT, i);
    }
    load(jit, X_ROWS_LEFT, X_ARGUMENTS, offsetof(KernelArguments, rows));
    a64_put_constant(jit, X_LANE_INDEX, 0);
}

static void start_row(Jit *jit) {
    load(jit, X_LANES_LEFT, X_ARGUMENTS, offsetof(KernelArguments, lanes));
}

static void compare_left(Jit *jit, int lanes) {
    a64_put_arithmetic(jit, A64_SUBS, A64_ZERO, X_LANES_LEFT, lanes);
}

static void advance(Jit *jit, int lanes) {
    for (int i = 0; i < jit->ir->port_count; i++) {
        if (follows_lane(jit, i))
            a64_put_arithmetic(jit, A64_ADD, jit->port_places[i], jit->port_places[i],
                               lanes << element_shift(jit, i));
    }
    a64_put_arithmetic(jit, A64_ADD, X_LANE_INDEX, X_LANE_INDEX, lanes);
    a64_put_arithmetic(jit, A64_SUB, X_LANES_LEFT, X_LANES_LEFT, lanes);
}

/* Moves the place in the row by the lanes in a register. */
static void move_by(Jit *jit, Arithmetic op, int lanes) {
    for (int i = 0; i < jit->ir->port_count; i++) {
        if (follows_lane(jit, i))
            a64_put(jit, a64_arithmetic(op, jit->port_places[i], jit->port_places[i], lanes,
                                        element_shift(jit, i)));
    }
    a64_put(jit, a64_arithmetic(op, X_LANE_INDEX, X_LANE_INDEX, lanes, 0));
}

static void limit_to_head(Jit *jit, int port, int alignment) {
    int shift = element_shift(jit, port);
    a64_put(jit, a64_arithmetic(A64_SUB, X_COUNT, A64_ZERO, a64_current_address(jit, port), 0));
    a64_put(jit, a64_bit_field(X_LANES_LEFT, X_COUNT, shift, log2_of(alignment) - shift));
}

static void lift_limit(Jit *jit) {
    move_by(jit, A64_ADD, X_LANES_LEFT);
    start_row(jit);
    a64_put(jit, a64_arithmetic(A64_SUB, X_LANES_LEFT, X_LANES_LEFT, X_LANE_INDEX, 0));
}

/* In a very large kernel, the opposite condition skips a plain jump. */
static void jump_if(Jit *jit, A64Condition condition, Label label) {
    if (jit->target.reach == NEAR_REACH) {
        a64_put_reference(jit, a64_jump_if(condition), label);
        return;
    }
    Label skip = jit_label(jit);
    a64_put_reference(jit, a64_jump_if(condition ^ 1), skip);
    a64_put_reference(jit, a64_jump(), label);
    jit_place(jit, skip);
}

static void jump(Jit *jit, Condition condition, Label label) {
    static const A64Condition conditions[] = {
        [IF_ANY] = A64_NE, [IF_NONE] = A64_EQ, [IF_FEWER] = A64_LT, [IF_ENOUGH] = A64_GE};
    if (condition == ALWAYS)
        a64_put_reference(jit, a64_jump(), label);
    else
        jump_if(jit, conditions[condition], label);
}

/* Between rows, the register of the lanes left is free to point at the ports. */
static void next_row(Jit *jit, Label again) {
    move_by(jit, A64_SUB, X_LANE_INDEX);
    load_ports(jit, X_LANES_LEFT);
    for (int i = 0; i < jit->ir->port_count; i++) {
        int place = jit->port_places[i];
        if (jit->ir->ports[i].section == IR_PER_CALL)
            continue;
        load_field(jit, X_COUNT, X_LANES_LEFT, i, offsetof(PortArgument, row_stride));
        int row = place < 0 ? a64_row_address(jit, i) : place;
        a64_put(jit, a64_arithmetic(A64_ADD, place < 0 ? X_COUNT : place, row, X_COUNT, 0));
        if (place < 0)
            transfer_row_start(jit, false, X_COUNT, i);
    }
    a64_put_arithmetic(jit, A64_SUBS, X_ROWS_LEFT, X_ROWS_LEFT, 1);
    jump_if(jit, A64_NE, again);
}

static void align(Jit *jit) {
    while (jit->streams[jit->stream].size % LOOP_ALIGNMENT)
        a64_put(jit, a64_nop());
}

/* ---- Entry and exit ---- */

/* A function must keep x19 to x28, and the low halves of v8 to v15. */
static int list_saved_registers(const Jit *jit, Transfer *saved) {
    int count = 0;
    for (int reg = 8; reg < 16; reg++) {
        if (has_bit(jit->used_registers, reg))
            saved[count++] = (Transfer){.unit = UNIT_D, .reg = reg};
    }
    for (int i = 0; i < jit->ir->port_count; i++) {
        if (jit->port_places[i] >= FIRST_SAVED_GENERAL)
            saved[count++] = (Transfer){.unit = UNIT_X, .reg = jit->port_places[i]};
    }
    return count;
}

static void transfer_saved(Jit *jit, bool loads, const Transfer *saved, int count) {
    for (int i = 0; i < count; i++)
        a64_put_transfer(jit, (Transfer){saved[i].unit, loads, saved[i].reg, A64_SP, 8 * i});
}

static void finish(Jit *jit) {
    _Static_assert(8 * MOST_SAVED + STACK_FRAME_LIMIT + NEON_BYTES < A64_IMMEDIATE_LIMIT,
                   "one instruction must move the stack pointer");
    Transfer saved[MOST_SAVED];
    int count = list_saved_registers(jit, saved);
    bool on_stack = jit->frame_size <= STACK_FRAME_LIMIT;
    int32_t saved_bytes = (int32_t)round_up(8 * count, NEON_BYTES);
    int32_t stack_bytes =
        saved_bytes + (on_stack ? (int32_t)round_up(jit->frame_size, NEON_BYTES) : 0);
    transfer_saved(jit, true, saved, count);
    if (stack_bytes)
        a64_put_arithmetic(jit, A64_ADD, A64_SP, A64_SP, stack_bytes);
    a64_put(jit, a64_return());

    jit->stream = STREAM_ENTRY;
    if (stack_bytes)
        a64_put_arithmetic(jit, A64_SUB, A64_SP, A64_SP, stack_bytes);
    transfer_saved(jit, false, saved, count);
    if (on_stack)
        a64_put_arithmetic(jit, A64_ADD, X_FRAME, A64_SP, saved_bytes);
    else
        load(jit, X_FRAME, X_ARGUMENTS, offsetof(KernelArguments, scratch));
    a64_put(jit, a64_page_address(X_POOL));
    a64_put_reference(jit, a64_arithmetic_immediate(A64_ADD, X_POOL, X_POOL, 0), POOL_LABEL);
    align(jit);
}

static bool lacks(Isa isa, IrValue node) {
    (void)isa;
    (void)node;
    return false;
}

Target aarch64_target(const IrKernel *ir) {
    return (Target){
        .vector_bytes = NEON_BYTES,
        .registers = {bit(32) - bit(neon_table_registers(ir))},
        .loads_apart = true,
        .reach = NEAR_REACH,
        .lacks = lacks,
        .compute = neon_compute,
        .widen = neon_widen,
        .narrow = neon_narrow,
        .blend = neon_blend,
        .extract = neon_extract,
        .broadcast = neon_broadcast,
        .deinterleave = neon_deinterleave,
        .interleave = neon_interleave,
        .active = neon_active,
        .load_partial = neon_load_partial,
        .store = neon_store,
        .test_any = neon_test_any,
        .exchange = neon_exchange,
        .encode = neon_emit,
        .move = neon_move,
        .load = neon_load,
        .save = neon_save,
        .prefetch = prefetch,
        .begin = begin,
        .start_row = start_row,
        .compare_left = compare_left,
        .advance = advance,
        .limit_to_head = limit_to_head,
        .lift_limit = lift_limit,
        .next_row = next_row,
        .finish = finish,
        .align = align,
        .jump = jump,
        .patch = a64_patch,
    };
}
