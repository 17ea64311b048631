/* Expands the accumulators of reductions. A step that takes fewer lanes than they have rotates
 * them, so that those of the next lane always come first. */
#include "cpu/jit/expand.h"

void jit_start_carries(Jit *jit) {
    for (int i = jit->ir->start[IR_PER_LANE]; i < jit->ir->start[IR_FOLD]; i++) {
        IrValue node = jit->ir->nodes[i];
        for (int k = 0; node->primitive == IR_CARRY && k < carry_registers(jit, node); k++)
            jit_transfer(jit, MACHINE_ASSIGN, jit->nodes[i].lasting + k,
                         jit_piece(jit, node->arguments[0], 0));
    }
}

void jit_name_carry(Jit *jit, IrValue node, IrValue carry) {
    for (int i = 0; i < piece_count(jit, node); i++)
        pieces_of(jit, node)[i] = jit->nodes[carry->index].lasting + i;
}

/* No new value may wait in memory, or be another carry: either could be overwritten first. */
void jit_prepare_update(Jit *jit, IrValue update) {
    int lanes = jit_piece_lanes(jit, update->type);
    for (int i = 0; i < piece_count(jit, update); i++) {
        Reg next = jit_piece(jit, update->arguments[1], i);
        if (jit->block->partial)
            next = jit->target.blend(jit, update->type,
                                     jit_active(jit, update->type, 1, i * lanes, lanes), next,
                                     jit_piece(jit, update->arguments[0], i));
        else if (jit->virtuals[next].lasting || jit->virtuals[next].home != HOME_NONE)
            next = jit_copy(jit, next);
        pieces_of(jit, update)[i] = next;
    }
}

/* A step uses a carry's first registers, and then they go to the back of the line. */
static void rotate_carry(Jit *jit, IrValue carry) {
    Reg first = jit->nodes[carry->index].lasting;
    int used = piece_count(jit, carry);
    int waiting = carry_registers(jit, carry) - used;
    Reg *next = pieces_of(jit, carry);
    for (int i = 0; i < used; i++)
        next[i] = next[i] == first + i ? jit_copy(jit, next[i]) : next[i];
    for (int i = 0; i < waiting; i++)
        jit_transfer(jit, MACHINE_ASSIGN, first + i, jit_copy(jit, first + used + i));
    for (int i = 0; i < used; i++)
        jit_transfer(jit, MACHINE_ASSIGN, first + waiting + i, next[i]);
}

void jit_commit_updates(Jit *jit, int first) {
    const IrKernel *ir = jit->ir;
    for (int i = first; i < ir->start[IR_FOLD]; i++) {
        IrValue node = ir->nodes[i];
        for (int k = 0; node->primitive == IR_UPDATE && k < piece_count(jit, node); k++)
            pieces_of(jit, node->arguments[0])[k] = pieces_of(jit, node)[k];
    }
    for (int i = ir->start[IR_PER_LANE]; i < first; i++) {
        if (ir->nodes[i]->primitive == IR_CARRY)
            rotate_carry(jit, ir->nodes[i]);
    }
}

static Reg frame_value(Jit *jit, Home home, int offset, int lane_size) {
    Reg value = jit_virtual(jit, BANK_VECTOR, jit->target.vector_bytes);
    jit->virtuals[value].lasting = true;
    jit->virtuals[value].home = (uint8_t)home;
    jit->virtuals[value].offset = offset;
    jit->virtuals[value].lane_size = lane_size;
    return value;
}

/* The partial step moved all its accumulators to the back, where only those of the head belong.
 * Every other one still has the initial value, so it is enough to turn these among themselves. Two
 * copies of them in a row hold every rotation. */
static void turn_carry(Jit *jit, IrValue carry) {
    Reg first = jit->nodes[carry->index].lasting;
    int count = piece_count(jit, carry);
    int waiting = carry_registers(jit, carry) - count;
    int piece_bytes = jit_piece_bytes(jit, carry->type);
    int copies = jit_frame_room(jit, 2 * count * jit->target.vector_bytes);
    for (int i = 0; i < waiting; i++)
        jit_transfer(jit, MACHINE_ASSIGN, first + i, jit_piece(jit, carry->arguments[0], 0));
    for (int i = 0; i < 2 * count; i++)
        jit_transfer(jit, MACHINE_ASSIGN, frame_value(jit, HOME_FRAME, copies + i * piece_bytes, 0),
                     first + waiting + i % count);
    for (int i = 0; i < count; i++)
        jit_transfer(
            jit, MACHINE_ASSIGN, first + waiting + i,
            frame_value(jit, HOME_FRAME_AT_LANE, copies + i * piece_bytes, ir_size(carry->type)));
}

void jit_expand_turn(Jit *jit, Block *block) {
    jit->block = block;
    jit->lanes = jit->partial_step;
    for (int i = jit->ir->start[IR_PER_LANE]; i < jit->ir->start[IR_FOLD]; i++) {
        if (jit->ir->nodes[i]->primitive == IR_CARRY)
            turn_carry(jit, jit->ir->nodes[i]);
    }
}
