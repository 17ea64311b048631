/* Encodes instructions once they have their registers. */
#include "cpu/jit/aarch64/aarch64.h"

static void vector(Jit *jit, int opcode, NeonFields fields) {
    a64_put(jit, a64_vector((NeonOpcode)opcode, fields));
}

/* The allocator works inwards from both ends, so v8 to v15, which have to be saved, go between. */
static int number(Jit *jit, int physical) {
    if (physical == NOWHERE)
        return 0;
    int reg = physical >= 8 && physical < 24 ? physical ^ 24 : physical;
    jit->used_registers |= bit(reg);
    return reg;
}

/* ---- Moves ---- */

static Unit unit_of(int bytes) {
    return (Unit)log2_of(bytes);
}

static void transfer_at_home(Jit *jit, bool loads, int reg, const Virtual *value) {
    Transfer transfer = {unit_of(value->bytes), loads, reg, X_FRAME, value->offset};
    if (value->home == HOME_PORT) {
        transfer.base = a64_current_address(jit, value->port);
    } else if (value->home == HOME_CONSTANT) {
        transfer.base = X_POOL;
        transfer.offset = jit_pool_offset(jit, value, true);
    } else if (value->home == HOME_FRAME_AT_LANE) {
        transfer.base = X_ADDRESS;
        a64_put(jit, a64_arithmetic(A64_ADD, X_ADDRESS, X_FRAME, X_LANE_INDEX,
                                    log2_of(value->lane_size)));
    }
    a64_put_transfer(jit, transfer);
}

static void copy(Jit *jit, int to, int from) {
    vector(jit, NEON_ORR, (NeonFields){1, to, from, from, 0});
}

void neon_move(Jit *jit, int to, int from, int bytes) {
    (void)bytes;
    copy(jit, number(jit, to), number(jit, from));
}

/* Other constants come from the pool, since the vector units are busier than the load units. */
void neon_load(Jit *jit, int to, const Virtual *from) {
    const uint64_t *pattern = jit_pattern(jit, (Reg)(from - jit->virtuals));
    if (pattern && (*pattern == 0 || *pattern == UINT64_MAX))
        vector(jit, *pattern ? NEON_ONES : NEON_ZEROS,
               (NeonFields){.size = 1, .d = number(jit, to)});
    else
        transfer_at_home(jit, true, number(jit, to), from);
}

void neon_save(Jit *jit, const Virtual *to, int from) {
    transfer_at_home(jit, false, number(jit, from), to);
}

static void from_general(Jit *jit, int size, int to, int from) {
    vector(jit, size == 8 ? NEON_DUP_X : NEON_DUP_W, (NeonFields){size, to, from, 0, 0});
}

static void to_general(Jit *jit, int size, int to, int from, int lane) {
    vector(jit, size == 8 ? NEON_UMOV_X : NEON_UMOV_W, (NeonFields){size, to, from, 0, lane});
}

/* ---- Partial steps ---- */

/* Sets X_COUNT to the lanes left times `scale`, less `first`, and the flags to match. */
static void count_left(Jit *jit, int scale, int first) {
    a64_put(jit, a64_arithmetic(A64_ADD, X_COUNT, A64_ZERO, X_LANES_LEFT, log2_of(scale)));
    a64_put_arithmetic(jit, A64_SUBS, X_COUNT, X_COUNT, first);
}

static void clamped_count_left(Jit *jit, const Instruction *instruction) {
    count_left(jit, 1 + instruction->immediate % 2, instruction->immediate / 2);
    a64_put(jit, a64_choose(A64_GE, X_COUNT, X_COUNT, A64_ZERO));
    a64_put_constant(jit, X_CONSTANT, NEON_BYTES);
    a64_put_arithmetic(jit, A64_SUBS, A64_ZERO, X_COUNT, NEON_BYTES);
    a64_put(jit, a64_choose(A64_LT, X_COUNT, X_COUNT, X_CONSTANT));
}

/* NEON has no masked moves, so a part of a register goes as one chunk for each bit of its size in
 * bytes. This leaves the address in X_ADDRESS and the size in X_COUNT, or jumps if all or nothing
 * is left. Returns the smallest chunk. */
static int start_piecewise(Jit *jit, const Virtual *address, Label whole, Label nothing) {
    int size = port_element_size(&jit->ir->ports[address->port]);
    a64_put_arithmetic(jit, A64_ADD, X_ADDRESS, a64_current_address(jit, address->port),
                       address->offset);
    count_left(jit, size, address->offset);
    if (address->offset)
        a64_put_reference(jit, a64_jump_if(A64_LT), nothing);
    a64_put_arithmetic(jit, A64_SUBS, A64_ZERO, X_COUNT, address->bytes);
    a64_put_reference(jit, a64_jump_if(A64_GE), whole);
    return size;
}

static void end_piecewise(Jit *jit, Transfer all, Label whole, Label done) {
    a64_put_reference(jit, a64_jump(), done);
    jit_place(jit, whole);
    a64_put_transfer(jit, all);
    jit_place(jit, done);
}

static Label skip_unless_chunk(Jit *jit, int chunk) {
    Label skip = jit_label(jit);
    a64_put_reference(jit, a64_jump_if_clear(X_COUNT, log2_of(chunk)), skip);
    return skip;
}

static void rotate_down(Jit *jit, int reg, int bytes) {
    vector(jit, NEON_EXT, (NeonFields){1, reg, reg, reg, bytes});
}

/* From the last chunk to the first, each pushing the others up. */
static void load_piecewise(Jit *jit, const Virtual *address, int to) {
    Label whole = jit_label(jit);
    Label done = jit_label(jit);
    vector(jit, NEON_ZEROS, (NeonFields){.size = 1, .d = to});
    int smallest = start_piecewise(jit, address, whole, done);
    a64_put(jit, a64_arithmetic(A64_ADD, X_ADDRESS, X_ADDRESS, X_COUNT, 0));
    for (int chunk = smallest; chunk < address->bytes; chunk *= 2) {
        Label skip = skip_unless_chunk(jit, chunk);
        a64_put_arithmetic(jit, A64_SUB, X_ADDRESS, X_ADDRESS, chunk);
        if (chunk > smallest)
            rotate_down(jit, to, NEON_BYTES - chunk);
        vector(jit, NEON_LD1, (NeonFields){chunk, to, X_ADDRESS, 0, 0});
        jit_place(jit, skip);
    }
    end_piecewise(jit, (Transfer){unit_of(address->bytes), true, to, X_ADDRESS, 0}, whole, done);
}

static void store_piecewise(Jit *jit, const Virtual *address, int from, int rest) {
    Label whole = jit_label(jit);
    Label done = jit_label(jit);
    int smallest = start_piecewise(jit, address, whole, done);
    copy(jit, rest, from);
    for (int chunk = address->bytes / 2; chunk >= smallest; chunk /= 2) {
        Label skip = skip_unless_chunk(jit, chunk);
        a64_put_transfer(jit, (Transfer){unit_of(chunk), false, rest, X_ADDRESS, 0});
        if (chunk > smallest) {
            a64_put_arithmetic(jit, A64_ADD, X_ADDRESS, X_ADDRESS, chunk);
            rotate_down(jit, rest, chunk);
        }
        jit_place(jit, skip);
    }
    end_piecewise(jit, (Transfer){unit_of(address->bytes), false, from, X_ADDRESS, 0}, whole, done);
}

/* ---- Other sequences ---- */

/* Each lane is read before it is written, so the result may be the register of the indices. */
static void gather(Jit *jit, const Instruction *instruction, int to, int indices) {
    int size = instruction->width;
    a64_put_constant(jit, X_CONSTANT, *jit_pattern(jit, instruction->sources[FLEXIBLE]));
    for (int lane = 0; lane < instruction->immediate; lane++) {
        to_general(jit, size, X_COUNT, indices, lane);
        a64_put(jit, a64_arithmetic(A64_ADD, X_ADDRESS, X_CONSTANT, X_COUNT, log2_of(size)));
        vector(jit, NEON_LD1, (NeonFields){size, to, X_ADDRESS, 0, lane});
    }
}

void neon_emit(Jit *jit, const Instruction *instruction, const Assignment *registers) {
    const Virtual *address = &jit->virtuals[instruction->sources[FLEXIBLE]];
    int size = instruction->width;
    int result = number(jit, registers->result);
    int first = number(jit, registers->sources[FIRST]);
    switch (instruction->opcode) {
    case NEON_LANE_INDEX:
        from_general(jit, size, result, X_LANE_INDEX);
        break;
    case NEON_ROW_ADDRESS:
        from_general(jit, size, result, a64_row_address(jit, instruction->immediate));
        break;
    case NEON_COUNT_LEFT:
        clamped_count_left(jit, instruction);
        from_general(jit, size, result, X_COUNT);
        break;
    case NEON_TEST:
        to_general(jit, size, X_COUNT, first, 0);
        a64_put_arithmetic(jit, A64_SUBS, A64_ZERO, X_COUNT, 0);
        break;
    case NEON_LOAD_TABLE:
        transfer_at_home(jit, true, instruction->width, &jit->virtuals[instruction->immediate]);
        break;
    case NEON_GATHER:
        gather(jit, instruction, result, first);
        break;
    case NEON_LOAD_PIECEWISE:
        load_piecewise(jit, address, result);
        break;
    case NEON_STORE_PIECEWISE:
        store_piecewise(jit, address, first, number(jit, registers->spare));
        break;
    case NEON_STORE:
        transfer_at_home(jit, false, first, address);
        break;
    default:
        vector(jit, instruction->opcode,
               (NeonFields){size, result, first, number(jit, registers->sources[FLEXIBLE]),
                            instruction->immediate});
    }
}
