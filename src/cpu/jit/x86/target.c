/* The x86-64 target, and its scalar code: entry, exit, row pointers and loop counters. */
#include "cpu/jit/x86/x86.h"

enum { LOOP_ALIGNMENT = 32, UNSAVED_PORT_REGISTERS = 2 };

/* The first two need no saving. */
static const uint8_t port_registers[] = {R10, R11, RBX, R12, R13, R14, R15};

void x86_scalar(Jit *jit, Scalar scalar, General reg, Operand rm) {
    jit_wrote(jit, x86_encode_scalar(jit_room(jit), scalar, reg, rm));
}

void x86_immediate(Jit *jit, ScalarImmediate scalar, General rm, int32_t immediate) {
    jit_wrote(jit, x86_encode_immediate(jit_room(jit), scalar, rm, immediate));
}

void x86_jump(Jit *jit, Jump jump, Label label) {
    jit_wrote(jit, x86_encode_jump(jit_room(jit), jump));
    jit_refer(jit, label);
}

/* ---- Ports ---- */

static void load_ports(Jit *jit) {
    x86_scalar(jit, SCALAR_MOV, RAX, x86_memory(ARGUMENTS, offsetof(KernelArguments, ports)));
}

static Operand port_field(int port, size_t offset) {
    return x86_memory(RAX, (int32_t)((size_t)port * sizeof(PortArgument) + offset));
}

static Operand place_of(const Jit *jit, int port) {
    int32_t place = jit->port_places[port];
    return place < 0 ? x86_memory(FRAME, -1 - place) : x86_register(place);
}

General x86_row_start(Jit *jit, int port) {
    Operand place = place_of(jit, port);
    if (jit->ir->ports[port].section == IR_PER_CALL) {
        load_ports(jit);
        place = port_field(port, offsetof(PortArgument, base));
    }
    if (!place.is_memory)
        return (General)place.base;
    x86_scalar(jit, SCALAR_MOV, RAX, place);
    return RAX;
}

Operand x86_at_lane(Jit *jit, General row, int port, int32_t offset) {
    int size = port_element_size(&jit->ir->ports[port]);
    if (size <= 8)
        return x86_indexed(row, LANE_INDEX, size, offset);
    x86_scalar(jit, SCALAR_LEA, RCX, x86_indexed(LANE_INDEX, LANE_INDEX, 1, 0));
    return x86_indexed(row, RCX, 8, offset);
}

/* Moves or adds one field of each port's argument to its row pointer. */
static void update_ports(Jit *jit, Scalar to_register, Scalar to_memory, size_t field) {
    load_ports(jit);
    for (int i = 0; i < jit->ir->port_count; i++) {
        if (jit->ir->ports[i].section == IR_PER_CALL)
            continue;
        Operand place = place_of(jit, i);
        if (place.is_memory) {
            x86_scalar(jit, SCALAR_MOV, RCX, port_field(i, field));
            x86_scalar(jit, to_memory, RCX, place);
        } else {
            x86_scalar(jit, to_register, (General)place.base, port_field(i, field));
        }
    }
}

static void prefetch(Jit *jit, int port, IrPrefetch ahead) {
    if (ahead.rows) {
        load_ports(jit);
        x86_scalar(jit, SCALAR_MOV, RCX, port_field(port, offsetof(PortArgument, row_stride)));
    }
    General row = x86_row_start(jit, port);
    if (ahead.rows) {
        x86_scalar(jit, SCALAR_LEA, RAX, x86_indexed(row, RCX, ahead.rows, 0));
        row = RAX;
    }
    Operand line = x86_at_lane(jit, row, port, ahead.bytes);
    for (int at = 0; at < jit->step * port_element_size(&jit->ir->ports[port]); at += CACHE_LINE) {
        jit_wrote(jit, x86_encode_prefetch(jit_room(jit), line));
        line.displacement += CACHE_LINE;
    }
}

/* ---- Loops ---- */

static void begin(Jit *jit) {
    jit_place_ports(jit, port_registers, COUNT_OF(port_registers));
    update_ports(jit, SCALAR_MOV, SCALAR_MOV_TO, offsetof(PortArgument, base));
    x86_scalar(jit, SCALAR_MOV, ROWS_LEFT, x86_memory(ARGUMENTS, offsetof(KernelArguments, rows)));
}

static void load_row_length(Jit *jit) {
    x86_scalar(jit, SCALAR_MOV, LANES_LEFT,
               x86_memory(ARGUMENTS, offsetof(KernelArguments, lanes)));
}

static void start_row(Jit *jit) {
    x86_scalar(jit, SCALAR_XOR, LANE_INDEX, x86_register(LANE_INDEX));
    load_row_length(jit);
}

static void compare_left(Jit *jit, int lanes) {
    x86_immediate(jit, IMMEDIATE_CMP, LANES_LEFT, lanes);
}

static void advance(Jit *jit, int lanes) {
    x86_immediate(jit, IMMEDIATE_ADD, LANE_INDEX, lanes);
    x86_immediate(jit, IMMEDIATE_SUB, LANES_LEFT, lanes);
}

static void limit_to_head(Jit *jit, int port, int alignment) {
    x86_scalar(jit, SCALAR_XOR, LANES_LEFT, x86_register(LANES_LEFT));
    x86_scalar(jit, SCALAR_SUB, LANES_LEFT, place_of(jit, port));
    x86_immediate(jit, IMMEDIATE_AND, LANES_LEFT, alignment - 1);
    x86_immediate(jit, IMMEDIATE_SHR, LANES_LEFT,
                  log2_of(port_element_size(&jit->ir->ports[port])));
    if (!x86_head_starts_early(jit))
        return;
    x86_scalar(jit, SCALAR_XOR, RCX, x86_register(RCX));
    x86_scalar(jit, SCALAR_SUB, RCX, x86_register(LANES_LEFT));
    x86_immediate(jit, IMMEDIATE_AND, RCX, jit->partial_step - 1);
    x86_scalar(jit, SCALAR_SUB, LANE_INDEX, x86_register(RCX));
    x86_scalar(jit, SCALAR_ADD, LANES_LEFT, x86_register(RCX));
}

static void lift_limit(Jit *jit) {
    x86_scalar(jit, SCALAR_ADD, LANE_INDEX, x86_register(LANES_LEFT));
    load_row_length(jit);
    x86_scalar(jit, SCALAR_SUB, LANES_LEFT, x86_register(LANE_INDEX));
}

static void next_row(Jit *jit, Label again) {
    update_ports(jit, SCALAR_ADD, SCALAR_ADD_TO, offsetof(PortArgument, row_stride));
    x86_immediate(jit, IMMEDIATE_SUB, ROWS_LEFT, 1);
    x86_jump(jit, JUMP_IF_NOT_ZERO, again);
}

static void align(Jit *jit) {
    int padding = -jit->streams[jit->stream].size & (LOOP_ALIGNMENT - 1);
    jit_wrote(jit, x86_encode_padding(jit_room(jit), padding));
}

static void jump(Jit *jit, Condition condition, Label label) {
    static const Jump jumps[] = {[ALWAYS] = JUMP_ALWAYS,
                                 [IF_ANY] = JUMP_IF_NOT_ZERO,
                                 [IF_NONE] = JUMP_IF_ZERO,
                                 [IF_FEWER] = JUMP_IF_LESS,
                                 [IF_ENOUGH] = JUMP_IF_NOT_LESS};
    x86_jump(jit, jumps[condition], label);
}

/* ---- Entry and exit ---- */

static int list_saved_registers(const Jit *jit, General *saved) {
    int moving_ports = 0;
    for (int i = 0; i < jit->ir->port_count; i++)
        moving_ports += jit->ir->ports[i].section != IR_PER_CALL;
    int count = 0;
    for (int i = UNSAVED_PORT_REGISTERS; i < MIN(moving_ports, COUNT_OF(port_registers)); i++)
        saved[count++] = (General)port_registers[i];
    if (jit->frame_size)
        saved[count++] = FRAME;
    return count;
}

static void finish(Jit *jit) {
    General saved[COUNT_OF(port_registers)];
    int count = list_saved_registers(jit, saved);
    bool on_stack = jit->frame_size && jit->frame_size <= STACK_FRAME_LIMIT;
    int32_t stack_bytes = (int32_t)round_up(jit->frame_size, 8) + MAX_VECTOR_BYTES;
    if (on_stack)
        x86_immediate(jit, IMMEDIATE_ADD, RSP, stack_bytes);
    for (int i = count - 1; i >= 0; i--)
        jit_wrote(jit, x86_encode_stack(jit_room(jit), saved[i], false));
    jit_wrote(jit, x86_encode_exit(jit_room(jit)));

    jit->stream = STREAM_ENTRY;
    jit_wrote(jit, x86_encode_entry(jit_room(jit)));
    for (int i = 0; i < count; i++)
        jit_wrote(jit, x86_encode_stack(jit_room(jit), saved[i], true));
    if (on_stack) {
        x86_immediate(jit, IMMEDIATE_SUB, RSP, stack_bytes);
        x86_scalar(jit, SCALAR_LEA, FRAME, x86_memory(RSP, MAX_VECTOR_BYTES - 1));
        x86_immediate(jit, IMMEDIATE_AND, FRAME, -MAX_VECTOR_BYTES);
    } else if (jit->frame_size) {
        x86_scalar(jit, SCALAR_MOV, FRAME,
                   x86_memory(ARGUMENTS, offsetof(KernelArguments, scratch)));
    }
    jit_wrote(jit, x86_encode_code_address(jit_room(jit), POOL));
    jit_refer(jit, POOL_LABEL);
    align(jit);
}

Target x86_target(Isa isa) {
    bool is_avx512 = isa == ISA_AVX512;
    return (Target){
        .vector_bytes = is_avx512 ? 64 : 32,
        .registers = {bit(is_avx512 ? 32 : 16) - 1, is_avx512 ? 0xfeULL << FIRST_MASK : 0},
        .reach = INT32_MAX,
        .lacks = x86_lacks,
        .compute = x86_compute,
        .widen = x86_widen,
        .narrow = x86_narrow,
        .blend = x86_blend,
        .extract = x86_extract,
        .broadcast = x86_broadcast,
        .deinterleave = x86_deinterleave,
        .interleave = x86_interleave,
        .active = x86_active,
        .load_partial = x86_load_partial,
        .store = x86_store,
        .test_any = x86_test_any,
        .exchange = x86_exchange,
        .encode = x86_emit,
        .move = x86_move,
        .load = x86_load,
        .save = x86_save,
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
        .patch = x86_patch,
    };
}
