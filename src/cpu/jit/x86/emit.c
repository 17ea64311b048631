/* Encodes instructions once they have their registers. */
#include "cpu/jit/x86/x86.h"

static void vector(Jit *jit, int opcode, Fields fields) {
    jit_wrote(jit, x86_encode(jit_room(jit), (Opcode)opcode, &fields));
}

/* A register's number within its bank. */
static int number(int physical) {
    return physical == NOWHERE ? 0 : physical % FIRST_MASK;
}

/* May use RAX and RCX, but leaves the flags. */
static Operand home_of(Jit *jit, const Virtual *value) {
    if (value->home == HOME_FRAME)
        return x86_memory(FRAME, value->offset);
    if (value->home == HOME_FRAME_AT_LANE)
        return x86_indexed(FRAME, LANE_INDEX, value->lane_size, value->offset);
    if (value->home == HOME_CONSTANT)
        return x86_memory(POOL, jit_pool_offset(jit, value, true));
    const IrPort *port = &jit->ir->ports[value->port];
    General row = x86_row_start(jit, value->port);
    if (port->section != IR_PER_LANE)
        return x86_memory(row, value->offset);
    return x86_at_lane(jit, row, value->port, value->offset);
}

static const uint64_t *pattern_of(const Jit *jit, const Virtual *value) {
    return jit_pattern(jit, (Reg)(value - jit->virtuals));
}

/* ---- Moves ---- */

void x86_move(Jit *jit, int to, int from, int bytes) {
    bool is_mask = to >= FIRST_MASK;
    vector(jit, is_mask ? X86_KMOVQ : X86_MOVUPS,
           (Fields){
               .width = is_mask ? 16 : bytes, .reg = number(to), .rm = x86_register(number(from))});
}

static void load_bytes(Jit *jit, int to, Operand from, int bytes) {
    static const int opcodes[] = {X86_PBROADCASTB, X86_PBROADCASTW, X86_MOVD, X86_MOVQ};
    vector(jit, bytes < 16 ? opcodes[log2_of(bytes)] : X86_MOVUPS,
           (Fields){.width = MAX(bytes, 16), .reg = to, .rm = from});
}

static void store_bytes(Jit *jit, Operand to, int from, int bytes) {
    vector(jit, bytes < 16 ? X86_PEXTRB + log2_of(bytes) : X86_MOVUPS_STORE,
           (Fields){.width = MAX(bytes, 16), .reg = from, .rm = to});
}

static void with_itself(Jit *jit, int opcode, int width, int reg) {
    vector(jit, opcode, (Fields){.width = width, .reg = reg, .vvvv = reg, .rm = x86_register(reg)});
}

void x86_load(Jit *jit, int to, const Virtual *from) {
    const uint64_t *pattern = pattern_of(jit, from);
    if (to >= FIRST_MASK)
        vector(jit, X86_KMOVQ, (Fields){.width = 16, .reg = number(to), .rm = home_of(jit, from)});
    else if (pattern && !*pattern)
        with_itself(jit, X86_XORPS, 16, to);
    else if (pattern)
        vector(jit, X86_PBROADCASTQ,
               (Fields){.width = from->bytes,
                        .reg = to,
                        .rm = x86_memory(POOL, jit_pool_offset(jit, from, false))});
    else
        load_bytes(jit, to, home_of(jit, from), from->bytes);
}

void x86_save(Jit *jit, const Virtual *to, int from) {
    if (from >= FIRST_MASK)
        vector(jit, X86_KMOVQ_STORE,
               (Fields){.width = 16, .reg = number(from), .rm = home_of(jit, to)});
    else
        store_bytes(jit, home_of(jit, to), from, to->bytes);
}

/* ---- Partial steps ---- */

static void count_left(Jit *jit, const Instruction *instruction) {
    int parts = 1 + instruction->immediate % 2;
    int first = instruction->immediate / 2;
    Label in_range = jit_label(jit);
    Label clamped = jit_label(jit);
    x86_scalar(jit, SCALAR_LEA, RCX, x86_indexed(LANES_LEFT, LANES_LEFT, parts - 1, -first));
    x86_immediate(jit, IMMEDIATE_CMP, RCX, instruction->width);
    x86_jump(jit, JUMP_IF_LESS, in_range);
    x86_immediate(jit, IMMEDIATE_MOV, RCX, instruction->width);
    jit_place(jit, in_range);
    if (first) {
        x86_immediate(jit, IMMEDIATE_CMP, RCX, 0);
        x86_jump(jit, JUMP_IF_NOT_LESS, clamped);
        x86_scalar(jit, SCALAR_XOR, RCX, x86_register(RCX));
    }
    jit_place(jit, clamped);
}

/* Clears the bits of RAX that stand for lanes before the row. */
static void drop_early_lanes(Jit *jit, const Instruction *instruction) {
    int parts = 1 + instruction->immediate % 2;
    Label done = jit_label(jit);
    x86_scalar(jit, SCALAR_XOR, RCX, x86_register(RCX));
    x86_scalar(jit, SCALAR_SUB, RCX, x86_register(LANE_INDEX));
    x86_scalar(jit, SCALAR_LEA, RCX,
               x86_indexed(RCX, RCX, parts - 1, -(instruction->immediate / 2)));
    x86_immediate(jit, IMMEDIATE_CMP, RCX, 0);
    x86_jump(jit, JUMP_IF_LESS, done);
    vector(jit, X86_BZHI, (Fields){.width = 16, .reg = RCX, .vvvv = RCX, .rm = x86_register(RAX)});
    x86_scalar(jit, SCALAR_XOR, RAX, x86_register(RCX));
    jit_place(jit, done);
}

/* BZHI reads one byte of its count, which is enough for what a step can leave. */
static void mask_left(Jit *jit, const Instruction *instruction, int mask) {
    if (instruction->immediate)
        count_left(jit, instruction);
    jit_wrote(jit,
              x86_encode_constant(jit_room(jit), RAX, UINT64_MAX >> (64 - instruction->width)));
    vector(jit, X86_BZHI,
           (Fields){.width = 16,
                    .reg = RAX,
                    .vvvv = instruction->immediate ? RCX : LANES_LEFT,
                    .rm = x86_register(RAX)});
    if (x86_head_starts_early(jit))
        drop_early_lanes(jit, instruction);
    vector(jit, X86_KMOVQ_GENERAL, (Fields){.width = 16, .reg = mask, .rm = x86_register(RAX)});
}

/* AVX2 has no masked moves of small numbers, and slow masked stores. So a part of a register goes
 * as one chunk for each bit of its size in bytes. This leaves the address in RAX and the size in
 * RCX, or jumps if all or nothing is left. Returns the smallest chunk. */
static int start_piecewise(Jit *jit, const Virtual *address, Label whole, Label nothing) {
    const IrPort *port = &jit->ir->ports[address->port];
    int size = port_element_size(port);
    x86_scalar(jit, SCALAR_LEA, RAX, home_of(jit, address));
    x86_scalar(jit, SCALAR_LEA, RCX, x86_memory(LANES_LEFT, -address->offset / size));
    x86_immediate(jit, IMMEDIATE_CMP, RCX, address->bytes / size);
    x86_jump(jit, JUMP_IF_NOT_LESS, whole);
    if (address->offset) {
        x86_immediate(jit, IMMEDIATE_CMP, RCX, 0);
        x86_jump(jit, JUMP_IF_LESS, nothing);
    }
    if (size > 1)
        x86_immediate(jit, IMMEDIATE_SHL, RCX, log2_of(size));
    return size;
}

static Label skip_unless_chunk(Jit *jit, int chunk) {
    Label skip = jit_label(jit);
    x86_immediate(jit, IMMEDIATE_TEST, RCX, chunk);
    x86_jump(jit, JUMP_IF_ZERO, skip);
    return skip;
}

/* From the last chunk to the first, each pushing the others up. */
static void load_piecewise(Jit *jit, const Virtual *address, int to) {
    Label whole = jit_label(jit);
    Label done = jit_label(jit);
    Operand itself = x86_register(to);
    Operand next = x86_memory(RAX, 0);
    with_itself(jit, X86_XORPS, 16, to);
    int chunk = start_piecewise(jit, address, whole, done);
    x86_scalar(jit, SCALAR_ADD, RAX, x86_register(RCX));
    for (; chunk < address->bytes; chunk *= 2) {
        Label skip = skip_unless_chunk(jit, chunk);
        x86_immediate(jit, IMMEDIATE_SUB, RAX, chunk);
        if (chunk == 16) {
            vector(jit, X86_INSERTF128, (Fields){32, to, to, itself, .immediate = 1});
            vector(jit, X86_INSERTF128, (Fields){32, to, to, next, .immediate = 0});
        } else {
            vector(jit, X86_PSLLDQ, (Fields){16, to, to, itself, .immediate = chunk});
            vector(jit, X86_PINSRB + log2_of(chunk), (Fields){16, to, to, next, .immediate = 0});
        }
        jit_place(jit, skip);
    }
    x86_jump(jit, JUMP_ALWAYS, done);
    jit_place(jit, whole);
    load_bytes(jit, to, next, address->bytes);
    jit_place(jit, done);
}

static void store_piecewise(Jit *jit, const Virtual *address, int from, int rest) {
    Label whole = jit_label(jit);
    Label done = jit_label(jit);
    Operand next = x86_memory(RAX, 0);
    int smallest = start_piecewise(jit, address, whole, done);
    x86_move(jit, rest, from, 16);
    for (int chunk = address->bytes / 2; chunk >= smallest; chunk /= 2) {
        Label skip = skip_unless_chunk(jit, chunk);
        store_bytes(jit, next, rest, chunk);
        x86_immediate(jit, IMMEDIATE_ADD, RAX, chunk);
        if (chunk == 16)
            vector(jit, X86_EXTRACTF128, (Fields){32, from, 0, x86_register(rest), .immediate = 1});
        else
            vector(jit, X86_PSRLDQ, (Fields){16, 0, rest, x86_register(rest), .immediate = chunk});
        jit_place(jit, skip);
    }
    x86_jump(jit, JUMP_ALWAYS, done);
    jit_place(jit, whole);
    store_bytes(jit, next, from, address->bytes);
    jit_place(jit, done);
}

/* ---- Other sequences ---- */

/* Streaming stores must be aligned. Outputs differ in that, so each store looks for itself, and
 * falls back on 16 bytes at a time, or on the cache. */
static void store_streaming(Jit *jit, const Virtual *address, int from, int spare) {
    int width = address->bytes;
    Label misaligned = jit_label(jit);
    Label cached = jit_label(jit);
    Label done = jit_label(jit);
    x86_scalar(jit, SCALAR_LEA, RAX, home_of(jit, address));
    x86_immediate(jit, IMMEDIATE_TEST, RAX, width - 1);
    x86_jump(jit, JUMP_IF_NOT_ZERO, misaligned);
    vector(jit, X86_MOVNTPS, (Fields){.width = width, .reg = from, .rm = x86_memory(RAX, 0)});
    jit_place(jit, done);

    jit->stream = STREAM_COLD;
    jit_place(jit, misaligned);
    x86_immediate(jit, IMMEDIATE_TEST, RAX, 15);
    x86_jump(jit, JUMP_IF_NOT_ZERO, cached);
    for (int at = 0; at < width; at += 16) {
        if (at)
            vector(jit, x86_has_avx512(jit) ? X86_EXTRACTF32X4 : X86_EXTRACTF128,
                   (Fields){width, from, 0, x86_register(spare), .immediate = at / 16});
        vector(jit, X86_MOVNTPS,
               (Fields){.width = 16, .reg = at ? spare : from, .rm = x86_memory(RAX, at)});
    }
    x86_jump(jit, JUMP_ALWAYS, done);
    jit_place(jit, cached);
    store_bytes(jit, x86_memory(RAX, 0), from, width);
    x86_jump(jit, JUMP_ALWAYS, done);
    jit->stream = STREAM_HOT;
}

static void gather(Jit *jit, const Instruction *instruction, const Assignment *registers) {
    int size = instruction->immediate;
    int all_lanes = number(registers->spare);
    Fields fields = {.width = instruction->width,
                     .reg = registers->result,
                     .rm = x86_indexed(RAX, registers->sources[FIRST], size, 0)};
    jit_wrote(jit, x86_encode_constant(jit_room(jit), RAX,
                                       *jit_pattern(jit, instruction->sources[FLEXIBLE])));
    if (x86_has_avx512(jit)) {
        vector(jit, X86_KXNORQ, (Fields){.width = 32, .reg = all_lanes});
        fields.mask = all_lanes;
    } else {
        with_itself(jit, X86_PCMPEQD, instruction->width, all_lanes);
        fields.vvvv = all_lanes;
    }
    vector(jit, (x86_has_avx512(jit) ? X86_PGATHERDD_K : X86_PGATHERDD) + (size == 8), fields);
}

static void from_general(Jit *jit, int to, General from) {
    vector(jit, X86_MOVQ_GENERAL, (Fields){.width = 16, .reg = to, .rm = x86_register((int)from)});
}

static void emit_sequence(Jit *jit, const Instruction *instruction, const Assignment *registers) {
    const Virtual *address = &jit->virtuals[instruction->sources[FLEXIBLE]];
    int result = number(registers->result);
    int source = number(registers->sources[FIRST]);
    switch (instruction->opcode) {
    case X86_LANE_INDEX:
        from_general(jit, result, LANE_INDEX);
        break;
    case X86_ROW_ADDRESS:
        from_general(jit, result, x86_row_start(jit, instruction->immediate));
        break;
    case X86_COUNT_LEFT:
        count_left(jit, instruction);
        from_general(jit, result, RCX);
        break;
    case X86_MASK_LEFT:
        mask_left(jit, instruction, result);
        break;
    case X86_TEST_LANES:
        vector(jit, x86_has_avx512(jit) ? X86_KMOVQ_TO_GENERAL : X86_PMOVMSKB,
               (Fields){.width = x86_has_avx512(jit) ? 16 : instruction->width,
                        .reg = RAX,
                        .rm = x86_register(source)});
        x86_immediate(jit, IMMEDIATE_TEST, RAX, instruction->immediate);
        break;
    case X86_GATHER:
        gather(jit, instruction, registers);
        break;
    case X86_LOAD_PIECEWISE:
        load_piecewise(jit, address, result);
        break;
    case X86_STORE_PIECEWISE:
        store_piecewise(jit, address, source, registers->spare);
        break;
    case X86_STORE_STREAMING:
        store_streaming(jit, address, source, registers->spare);
        break;
    default:
        x86_save(jit, address, source);
    }
}

/* ---- Instructions of the table ---- */

static bool can_broadcast(const Jit *jit, const OpcodeInfo *info, const Virtual *value) {
    const uint64_t *pattern = pattern_of(jit, value);
    return pattern && x86_has_avx512(jit) && info->flags & BROADCASTS &&
           (info->element == 8 || (uint32_t)*pattern == *pattern >> 32);
}

void x86_emit(Jit *jit, const Instruction *instruction, const Assignment *registers) {
    if (instruction->opcode >= X86_OPCODE_END) {
        emit_sequence(jit, instruction, registers);
        return;
    }
    const OpcodeInfo *info = &x86_opcodes[instruction->opcode];
    const Virtual *flexible = &jit->virtuals[instruction->sources[FLEXIBLE]];
    int result = number(registers->result);
    int first = number(registers->sources[FIRST]);
    int mask = number(registers->sources[MASK]);
    Fields fields = {.width = instruction->width,
                     .reg = info->flags & REVERSED ? first : result,
                     .vvvv = info->reg == OPERAND_NONE ? result : first,
                     .rm = x86_register(number(registers->sources[FLEXIBLE])),
                     .immediate = info->flags & FOURTH_REGISTER ? mask : instruction->immediate,
                     .mask = info->flags & FOURTH_REGISTER ? 0 : mask,
                     .zeroing = instruction->flags & ZEROING};
    if (!instruction->sources[FLEXIBLE]) {
        fields.rm = x86_register(result);
    } else if (registers->sources[FLEXIBLE] == NOWHERE) {
        fields.broadcast = can_broadcast(jit, info, flexible);
        fields.rm = fields.broadcast ? x86_memory(POOL, jit_pool_offset(jit, flexible, false))
                                     : home_of(jit, flexible);
    }
    jit_wrote(jit, x86_encode(jit_room(jit), (Opcode)instruction->opcode, &fields));
}
