/* Expands cold regions. */
#include "cpu/jit/expand.h"

static Region find_region(const IrKernel *ir, int begin) {
    Region region = {.end = begin};
    for (int depth = 1; depth;) {
        IrPrimitive primitive = ir->nodes[++region.end]->primitive;
        depth += (primitive == IR_COLD_BEGIN) - (primitive == IR_COLD_END);
    }
    region.first_select = region.end;
    while (ir->nodes[region.first_select - 1]->primitive == IR_SELECT_COLD)
        region.first_select--;
    return region;
}

/* Each select starts as a copy of its usual value, and the region assigns to that. */
Region jit_open_region(Jit *jit, IrValue begin) {
    Region region = find_region(jit->ir, begin->index);
    region.is_rare = begin->arguments[0]->section >= IR_PER_LANE;
    for (int i = region.first_select; i < region.end; i++) {
        IrValue select = jit->ir->nodes[i];
        take_lanes_of(jit, select);
        for (int k = 0; k < piece_count(jit, select); k++)
            pieces_of(jit, select)[k] = jit_copy(jit, jit_piece(jit, select->arguments[2], k));
    }
    IrValue guard = begin->arguments[0];
    jit->lanes = 1;
    if (region.is_rare)
        take_lanes_of(jit, guard);
    jit->target.test_any(jit, guard);
    for (int i = region.first_select; i < region.end; i++) {
        IrValue select = jit->ir->nodes[i];
        take_lanes_of(jit, select);
        for (int k = 0; k < piece_count(jit, select); k++) {
            Reg opened = jit_virtual(jit, BANK_VECTOR, jit_width(jit, select->type));
            pieces_of(jit, select)[k] =
                jit_transfer(jit, MACHINE_OPEN, opened, pieces_of(jit, select)[k]);
        }
    }
    jit_append(jit,
               (Instruction){.opcode = MACHINE_BRANCH,
                             .flags = HAS_EFFECT | (uint8_t)(region.is_rare ? RARELY_TAKEN : 0)});
    region.branch = jit->block->count;
    jit->scopes[++jit->depth] = ++jit->scope_count;
    return region;
}

void jit_assign_select(Jit *jit, IrValue select, const Region *region) {
    for (int i = 0; i < piece_count(jit, select); i++) {
        Reg opened = pieces_of(jit, select)[i];
        Reg usual = jit->block->instructions[jit->virtuals[opened].definition].sources[FIRST];
        Reg value = jit_piece(jit, select->arguments[1], i);
        if (region->is_rare)
            value = jit->target.blend(jit, select->type, jit_piece(jit, select->arguments[0], i),
                                      value, usual);
        jit_transfer(jit, MACHINE_ASSIGN, opened, value);
    }
}

void jit_close_region(Jit *jit, const Region *region) {
    jit_append(jit, (Instruction){
                        .opcode = MACHINE_JOIN, .flags = HAS_EFFECT, .immediate = region->branch});
    jit->block->instructions[region->branch].immediate = jit->block->count;
    jit->depth--;
    for (int i = region->first_select; i < region->end; i++)
        jit_export(jit, jit->ir->nodes[i]);
}
