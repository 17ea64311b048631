/* Turns a section's nodes into instructions on registers. Each node is done for all its pieces
 * before the next, which interleaves independent vectors operation by operation. */
#include "cpu/jit/expand.h"

static bool is_uniform_here(const Jit *jit, IrValue node) {
    return node->section != jit->block->section || node->primitive == IR_CONSTANT;
}

static void expand_piece(Jit *jit, IrValue node, int piece);

Reg jit_piece(Jit *jit, IrValue node, int piece) {
    NodeState *state = &jit->nodes[node->index];
    if (state->deferral && !state->pieces[piece])
        expand_piece(jit, node, piece);
    if (!is_uniform_here(jit, node))
        return state->pieces[piece];
    if (!state->lasting)
        state->lasting =
            jit_splat(jit, jit_bank(jit, node->type), ir_size(node->type), node->immediate);
    return state->lasting;
}

Reg jit_active(Jit *jit, IrType type, int parts, int first, int count) {
    int size = jit->target.registers[BANK_MASK] ? 0 : ir_size(type);
    /* The keys of targets start with an opcode. */
    Reg *mask = jit_memo(jit, (int32_t[]){-size, parts, first, count});
    if (!*mask)
        *mask = jit->target.active(jit, type, parts, first, count);
    return *mask;
}

Reg jit_transfer(Jit *jit, int opcode, Reg result, Reg source) {
    Instruction *instruction = jit_next(jit, result);
    instruction->opcode = (uint16_t)opcode;
    instruction->sources[FIRST] = source;
    return result;
}

Reg jit_copy(Jit *jit, Reg source) {
    Virtual model = jit->virtuals[source];
    Reg result = jit_virtual(jit, model.bank, MAX(model.bytes, MIN_VECTOR_BYTES));
    return jit_transfer(jit, MACHINE_COPY, result, source);
}

/* ---- Values that outlive a block ---- */

void jit_declare_lasting(Jit *jit) {
    for (int i = 0; i < jit->ir->start[IR_FOLD]; i++) {
        IrValue node = jit->ir->nodes[i];
        bool uniform = node->section < IR_PER_LANE && node->primitive != IR_CONSTANT;
        int count = node->primitive == IR_CARRY ? carry_registers(jit, node)
                                                : uniform && jit->nodes[i].exported;
        for (int k = 0; k < count; k++) {
            Reg value = jit_virtual(jit, jit_bank(jit, node->type), jit->target.vector_bytes);
            jit->virtuals[value].lasting = true;
            jit->virtuals[value].section = (uint8_t)node->section;
            jit->nodes[i].lasting = value - k;
        }
    }
}

void jit_export(Jit *jit, IrValue node) {
    const NodeState *state = &jit->nodes[node->index];
    if (state->exported && node->section < IR_PER_LANE && node->primitive != IR_CONSTANT)
        jit_transfer(jit, MACHINE_ASSIGN, state->lasting,
                     jit->target.broadcast(jit, node->type, state->pieces[0]));
}

/* ---- Memory ---- */

/* One register's worth of a port's elements in this step. */
static Reg port_piece(Jit *jit, IrValue node, int piece) {
    int bytes = jit->lanes * port_element_size(&jit->ir->ports[node->port]);
    int vector_bytes = jit->target.vector_bytes;
    return jit_port_value(jit, (int)node->port, piece * vector_bytes, MIN(bytes, vector_bytes));
}

static Reg load_piece(Jit *jit, IrValue node, int piece) {
    Reg address = port_piece(jit, node, piece);
    return jit->block->partial ? jit->target.load_partial(jit, address) : address;
}

static Reg part_of_element(Jit *jit, IrValue node, int part) {
    int size = ir_size(node->type);
    return jit_port_value(jit, (int)node->port, part * size, size);
}

static bool pairs_fit_one_register(const Jit *jit, IrValue node) {
    return jit_piece_bytes(jit, node->type) < jit->target.vector_bytes;
}

/* Both parts come from one load, since a second would cost as much again where it splits a line. */
static Reg load_pairs(Jit *jit, IrValue node, int piece) {
    Reg *loaded = jit_memo(jit, (int32_t[]){INT32_MIN, (int32_t)node->port, piece, 0});
    if (!*loaded)
        *loaded = jit_copy(jit, load_piece(jit, node, piece));
    return *loaded;
}

static Reg load(Jit *jit, IrValue node, int piece) {
    if (node->section != IR_PER_LANE)
        return part_of_element(jit, node, (int)node->part);
    if (jit->ir->ports[node->port].parts == 1)
        return load_piece(jit, node, piece);
    Reg low = load_pairs(jit, node, 2 * piece);
    Reg high = pairs_fit_one_register(jit, node) ? 0 : load_pairs(jit, node, 2 * piece + 1);
    return jit->target.deinterleave(jit, node->type, low, high, (int)node->part);
}

/* A load that is still waiting in memory must happen before any store. */
static void load_stored_values(Jit *jit, IrValue node) {
    for (int k = 0; k < 2 && node->arguments[k]; k++) {
        if (is_uniform_here(jit, node->arguments[k]))
            continue;
        Reg *pieces = pieces_of(jit, node->arguments[k]);
        for (int i = 0; i < piece_count(jit, node); i++) {
            if (jit->virtuals[pieces[i]].home == HOME_PORT || jit->virtuals[pieces[i]].lasting)
                pieces[i] = jit_copy(jit, pieces[i]);
        }
    }
}

static void store(Jit *jit, IrValue node, int piece) {
    Reg first = jit_piece(jit, node->arguments[0], piece);
    Reg second = node->arguments[1] ? jit_piece(jit, node->arguments[1], piece) : 0;
    if (node->section == IR_FOLD) {
        jit->target.store(jit, part_of_element(jit, node, 0), first);
        if (second)
            jit->target.store(jit, part_of_element(jit, node, 1), second);
    } else if (!second) {
        jit->target.store(jit, port_piece(jit, node, piece), first);
    } else {
        Reg halves[2] = {jit->target.interleave(jit, node->type, first, second, 0)};
        if (!pairs_fit_one_register(jit, node))
            halves[1] = jit->target.interleave(jit, node->type, first, second, 1);
        for (int half = 0; half < 2 && halves[half]; half++)
            jit->target.store(jit, port_piece(jit, node, 2 * piece + half), halves[half]);
    }
}

/* Takes the UPDATEs and STOREs that end a section, from nodes[first] on. */
static void expand_effects(Jit *jit, int first) {
    const IrKernel *ir = jit->ir;
    IrSection section = jit->block->section;
    int end = ir->start[section + 1];
    jit->lanes = jit->block->step;
    for (int i = first; i < end; i++) {
        if (ir->nodes[i]->primitive == IR_UPDATE)
            jit_prepare_update(jit, ir->nodes[i]);
    }
    /* Only moves follow in such a kernel, and they leave the test's flags for the loop. */
    for (int i = first; i < end && !jit->block->partial && jit->block->step == jit->step; i++) {
        if (ir->nodes[i]->primitive == IR_STOP) {
            jit->target.test_any(jit, ir->nodes[i]->arguments[0]);
            jit->block->stops = true;
        }
    }
    for (int i = first; i < end; i++) {
        if (ir->nodes[i]->primitive == IR_STORE)
            load_stored_values(jit, ir->nodes[i]);
    }
    for (int i = first; i < end; i++) {
        IrValue node = ir->nodes[i];
        for (int k = 0; node->primitive == IR_STORE && k < piece_count(jit, node); k++)
            store(jit, node, k);
    }
    if (section == IR_PER_LANE && ir->carry_lanes)
        jit_commit_updates(jit, first);
}

/* ---- Changes of width ---- */

/* Some lanes of a value, at the bottom of a register. They lie within one of its pieces. */
static Reg lanes_of(Jit *jit, IrValue node, int first, int lanes) {
    int size = ir_size(node->type);
    int register_lanes = jit->target.vector_bytes / size;
    Reg piece = jit_piece(jit, node, first / register_lanes);
    Virtual state = jit->virtuals[piece];
    first %= register_lanes;
    if (state.home == HOME_PORT)
        return jit_port_value(jit, state.port, state.offset + first * size, lanes * size);
    return first ? jit->target.extract(jit, node->type, piece, first, lanes) : piece;
}

static Reg narrow(Jit *jit, IrValue node, int piece) {
    IrValue source = node->arguments[0];
    Reg sources[8];
    int count = MIN(ir_size(source->type) / ir_size(node->type), piece_count(jit, source));
    for (int i = 0; i < count; i++)
        sources[i] = jit_piece(jit, source, piece * count + i);
    return jit->target.narrow(jit, node, sources, count);
}

static Reg select_piece(Jit *jit, IrValue node, int piece) {
    IrValue source = node->arguments[0];
    int lanes = jit_piece_lanes(jit, node->type);
    if (node->primitive == IR_LOAD)
        return load(jit, node, piece);
    if (node->primitive == IR_BITCAST)
        return jit_piece(jit, source, piece);
    if (node->primitive == IR_UPPER_HALF)
        return lanes_of(jit, source, jit->lanes + piece * lanes, lanes);
    if (!source || ir_size(source->type) == ir_size(node->type))
        return jit->target.compute(jit, node, piece);
    if (ir_size(source->type) > ir_size(node->type))
        return narrow(jit, node, piece);
    return jit->target.widen(jit, node, lanes_of(jit, source, piece * lanes, lanes));
}

/* ---- Sections ---- */

static void expand_piece(Jit *jit, IrValue node, int piece) {
    NodeState *state = &jit->nodes[node->index];
    Reg oldest_new = jit->virtual_count;
    Reg value = state->pieces[piece] = select_piece(jit, node, piece);
    Virtual *result = &jit->virtuals[value];
    result->once = state->uses == 1 && (value >= oldest_new || result->once);
}

static void expand_value(Jit *jit, IrValue node) {
    for (int i = 0; i < piece_count(jit, node); i++) {
        if (jit->nodes[node->index].deferral)
            pieces_of(jit, node)[i] = 0;
        else
            expand_piece(jit, node, i);
    }
    jit_export(jit, node);
}

void jit_expand(Jit *jit, Block *block) {
    const IrKernel *ir = jit->ir;
    Region regions[IR_MAX_COLD_DEPTH] = {{0}};
    jit->block = block;
    jit->scopes[0] = ++jit->scope_count;
    int index = ir->start[block->section];
    for (; index < ir->start[block->section + 1]; index++) {
        IrValue node = ir->nodes[index];
        if (ir_primitives[node->primitive].flags & IR_EFFECT)
            break;
        take_lanes_of(jit, node);
        switch (node->primitive) {
        case IR_CONSTANT:
            break;
        case IR_CARRY:
            jit_name_carry(jit, node, node);
            break;
        case IR_CARRIED:
            jit_name_carry(jit, node, node->arguments[0]);
            break;
        case IR_COLD_BEGIN: {
            Region region = jit_open_region(jit, node);
            regions[jit->depth - 1] = region;
            break;
        }
        case IR_SELECT_COLD:
            jit_assign_select(jit, node, &regions[jit->depth - 1]);
            break;
        case IR_COLD_END:
            jit_close_region(jit, &regions[jit->depth - 1]);
            break;
        default:
            expand_value(jit, node);
        }
    }
    expand_effects(jit, index);
    if (block->section == IR_PER_ROW)
        jit_start_carries(jit);
}
