/* Selects instructions that move lanes: changes of width, and pairs. */
#include "cpu/jit/aarch64/aarch64.h"
#include "cpu/jit/idioms.h"

Reg neon_extract(Jit *jit, IrType type, Reg source, int first, int lanes) {
    (void)lanes;
    Reg part =
        neon_ternary(jit, NEON_EXT, IR_I8, (Reg[]){0, source, source}, first * ir_size(type));
    jit->virtuals[part].once = true;
    return part;
}

Reg neon_broadcast(Jit *jit, IrType type, Reg source) {
    return neon_unary(jit, NEON_DUP, type, source, 0);
}

/* ---- Changes of width ---- */

/* The register of a port that holds this half. Both halves share its load. */
static Reg whole_of(Jit *jit, Virtual half) {
    int offset = half.offset / NEON_BYTES * NEON_BYTES;
    Reg *whole = jit_memo(jit, (int32_t[]){NEON_LD1, half.port, offset, 0});
    if (!*whole)
        *whole = jit_port_value(jit, half.port, offset, NEON_BYTES);
    return *whole;
}

/* One TBL does the work of two or three doublings, from any offset. It copies a mask's byte, and
 * puts a signed number at the top of its lane, for a shift to bring down. */
static Reg widen_by_table(Jit *jit, IrValue node, Reg source, int offset) {
    enum { ZERO_BYTE = 0xff };
    int from = ir_size(node->arguments[0]->type);
    int to = ir_size(node->type);
    int padding = node->primitive == IR_EXTEND_SIGNED ? to - from : 0;
    uint8_t picks[NEON_BYTES];
    for (int i = 0; i < NEON_BYTES; i++) {
        int within = ir_is_mask(node->type) ? 0 : i % to - padding;
        picks[i] =
            (uint8_t)(within >= 0 && within < from ? offset + i / to * from + within : ZERO_BYTE);
    }
    Reg wide = neon_binary(jit, NEON_TBL, IR_I8, source, jit_vector(jit, picks));
    return padding ? neon_unary(jit, NEON_SSHR, node->type, wide, 8 * padding) : wide;
}

Reg neon_widen(Jit *jit, IrValue node, Reg source) {
    IrType from = node->arguments[0]->type;
    bool doubles = ir_size(node->type) == 2 * ir_size(from);
    const Instruction *part = neon_made_by(jit, source, NEON_EXT);
    int offset = 0;
    if (part && (!doubles || part->immediate == NEON_BYTES / 2)) {
        offset = part->immediate;
        source = part->sources[FIRST];
    }
    Virtual half = jit->virtuals[source];
    if (doubles && !offset && half.home == HOME_PORT && jit->block->section == IR_PER_LANE &&
        jit_piece_bytes(jit, from) == NEON_BYTES) {
        offset = half.offset % NEON_BYTES;
        source = whole_of(jit, half);
    }
    if (!doubles)
        return widen_by_table(jit, node, source, offset);
    int upper = offset != 0;
    switch (node->primitive) {
    case IR_RESIZE_MASK:
        return neon_binary(jit, NEON_ZIP1 + upper, from, source, source);
    case IR_EXTEND:
        return neon_unary(jit, NEON_USHLL + upper, from, source, 0);
    case IR_EXTEND_SIGNED:
        return neon_unary(jit, NEON_SSHLL + upper, from, source, 0);
    case IR_TO_FLOAT:
        return neon_unary(jit, NEON_SCVTF, IR_F64,
                          neon_unary(jit, NEON_SSHLL + upper, from, source, 0), 0);
    default:
        return neon_unary(jit, NEON_FCVTL + upper, from, source, 0);
    }
}

static Reg narrow_floats(Jit *jit, IrType type, const Reg *sources, int count) {
    Reg low = neon_unary(jit, NEON_FCVTN, type, sources[0], 0);
    return count == 1 ? low : neon_ternary(jit, NEON_FCVTN2, type, (Reg[]){low, sources[1], 0}, 0);
}

Reg neon_narrow(Jit *jit, IrValue node, Reg *sources, int count) {
    if (node->primitive == IR_RESIZE_FLOAT || node->primitive == IR_TO_HALF)
        return narrow_floats(jit, node->type, sources, count);
    for (int i = 0; i < count && node->primitive == IR_TO_INTEGER; i++)
        sources[i] = neon_unary(jit, NEON_FCVTZS, IR_F64, sources[i], 0);
    const Instruction *low = neon_made_by(jit, sources[0], NEON_USHR);
    const Instruction *high = neon_made_by(jit, sources[count - 1], NEON_USHR);
    if (low && high && keeps_upper_halves(node))
        return neon_binary(jit, NEON_UZP2, node->type, low->sources[FIRST], high->sources[FIRST]);
    IrType type = ir_integer_type(node->arguments[0]->type);
    for (; ir_size(type) > ir_size(node->type); type--, count = MAX(count / 2, 1)) {
        for (int i = 0; i < count; i += 2)
            sources[i / 2] =
                neon_binary(jit, NEON_UZP1, type - 1, sources[i], sources[MIN(i + 1, count - 1)]);
    }
    return sources[0];
}

/* ---- Pairs ----
 * LD2 and ST2 take a shuffle for each register too, and would need registers that are adjacent. */

Reg neon_deinterleave(Jit *jit, IrType type, Reg low, Reg high, int part) {
    return neon_binary(jit, NEON_UZP1 + part, type, low, high ? high : low);
}

Reg neon_interleave(Jit *jit, IrType type, Reg a, Reg b, int half) {
    return neon_binary(jit, NEON_ZIP1 + half, type, a, b);
}
