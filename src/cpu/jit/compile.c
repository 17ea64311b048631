/* The loops of a kernel:
 *
 *     call section
 *     for each row:
 *         row section
 *         if the row is long: partial steps, up to where an output is aligned
 *         whole steps, in loops of falling step
 *         partial steps, to the end
 *         fold section */
#include "cpu/jit/jit.h"

enum {
    /* A longer body hides the cost of partial steps and of misaligned stores. */
    CHEAP_BODY = 40,
    /* Aligning a row costs about one more partial step. */
    ALIGNED_ROW_BYTES = 1024,
    /* Cache lines that are written partly by streaming stores are slow, and rows end in them. */
    STREAMED_ROW_BYTES = 1024
};

/* The narrowest output, since aligning it moves the wider ones by whole multiples. */
static int port_to_align(const Jit *jit) {
    const IrPort *ports = jit->ir->ports;
    int best = NOWHERE;
    for (int i = 0; i < jit->ir->port_count; i++) {
        if (jit->stored[i] && ports[i].section == IR_PER_LANE &&
            (best == NOWHERE || port_element_size(&ports[i]) < port_element_size(&ports[best])))
            best = i;
    }
    return best;
}

static void jump_on_left(Jit *jit, Condition condition, int lanes, Label label) {
    jit->target.compare_left(jit, lanes);
    jit->target.jump(jit, condition, label);
}

static Block *expanded(Jit *jit, Block *room, Block wanted) {
    wanted.instructions = room->instructions;
    wanted.capacity = room->capacity;
    *room = wanted;
    jit_expand(jit, room);
    return room;
}

static void emit_section(Jit *jit, Block *room, IrSection section) {
    jit_allocate(jit, expanded(jit, room, (Block){.section = section, .step = 1}));
}

static void emit_loop(Jit *jit, Block *block, int lanes_to_enter) {
    Label again = jit_label(jit);
    Label done = jit_label(jit);
    jump_on_left(jit, IF_FEWER, MAX(lanes_to_enter, block->step), done);
    if (block->step == jit->step)
        jit->target.align(jit);
    jit_place(jit, again);
    jit_allocate(jit, block);
    jit->target.advance(jit, block->step);
    jump_on_left(jit, IF_ENOUGH, block->step, again);
    jit_place(jit, done);
}

static void emit_head(Jit *jit, int port, Label partial_step, Label past_head) {
    int bytes = ALIGNED_ROW_BYTES * (int)divide_up(jit->hot_cost, CHEAP_BODY / 4);
    if (jit->ir->streaming || bytes > 64 * ALIGNED_ROW_BYTES)
        bytes = jit->ir->streaming ? STREAMED_ROW_BYTES : 64 * ALIGNED_ROW_BYTES;
    Label head = jit_label(jit);
    jump_on_left(jit, IF_ENOUGH, bytes / port_element_size(&jit->ir->ports[port]), head);
    jit->stream = STREAM_COLD;
    jit_place(jit, head);
    jit->target.limit_to_head(jit, port);
    jump_on_left(jit, IF_ENOUGH, 1, partial_step);
    jit->target.jump(jit, ALWAYS, past_head);
    jit->stream = STREAM_HOT;
}

static void emit_lanes(Jit *jit, Block *main_loop, Block *room) {
    Label whole_steps = jit_label(jit);
    Label partial_step = jit_label(jit);
    Label past_head = jit_label(jit);
    Label done = jit_label(jit);
    int output = port_to_align(jit);
    /* A head would make the order of a reduction depend on addresses. */
    bool has_head = output != NOWHERE && !jit->ir->carry_lanes;
    Block single = {.section = IR_PER_LANE, .step = jit->partial_step};

    jit->target.start_row(jit);
    jump_on_left(jit, IF_FEWER, single.step, partial_step);
    if (has_head)
        emit_head(jit, output, partial_step, past_head);
    jit_place(jit, whole_steps);
    if (jit->ir->streaming && output != NOWHERE) {
        Block streaming = {.section = IR_PER_LANE, .step = jit->step, .streaming = true};
        emit_loop(jit, expanded(jit, room, streaming),
                  (STREAMED_ROW_BYTES - CACHE_LINE) / port_element_size(&jit->ir->ports[output]));
    }
    emit_loop(jit, main_loop, 0);
    if (single.step < jit->step && jit->hot_cost <= CHEAP_BODY)
        emit_loop(jit, expanded(jit, room, single), 0);
    jump_on_left(jit, IF_FEWER, 1, done);

    single.partial = true;
    jit_place(jit, partial_step);
    jit_allocate(jit, expanded(jit, room, single));
    jit->target.advance(jit, single.step);
    jump_on_left(jit, IF_ENOUGH, 1, partial_step);
    if (has_head) {
        jit_place(jit, past_head);
        jit->target.lift_limit(jit);
        jump_on_left(jit, IF_ENOUGH, 1, whole_steps);
    }
    jit_place(jit, done);
}

static void emit_kernel(Jit *jit) {
    Block main_loop = {.section = IR_PER_LANE, .step = jit->step};
    Block room = {0};
    jit_virtual(jit, BANK_VECTOR, 0); /* so that there is a place for virtuals[0] */
    jit_declare_lasting(jit);
    jit_expand(jit, &main_loop);
    jit_pin(jit);

    jit->stream = STREAM_HOT;
    jit->target.begin(jit);
    emit_section(jit, &room, IR_PER_CALL);
    Label row = jit_label(jit);
    jit_place(jit, row);
    emit_section(jit, &room, IR_PER_ROW);
    if (jit->ir->start[IR_PER_LANE] < jit->ir->start[IR_FOLD])
        emit_lanes(jit, &main_loop, &room);
    emit_section(jit, &room, IR_FOLD);
    jit->target.next_row(jit, row);
    jit->target.finish(jit);
}

bool jit_compile(const IrKernel *ir, Isa isa, Arena *scratch, CpuKernel *kernel) {
#if defined(__x86_64__)
    bool has_target = isa == ISA_AVX2 || isa == ISA_AVX512;
#else
    bool has_target = false;
#endif
    if (!has_target)
        return false;
    Jit jit = {.arena = scratch,
               .isa = isa,
               .target = x86_target(isa),
               .constant_numbering.arena = scratch};
    jit.ir = jit_legalize(&jit, ir);
    jit_survey(&jit);
    emit_kernel(&jit);
    return jit_link(&jit, kernel);
}
