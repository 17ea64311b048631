/* Selects instructions for stores and for partial steps. */
#include "cpu/jit/x86/x86.h"

Reg x86_active(Jit *jit, IrType type, int parts, int first, int count) {
    bool in_mask = x86_has_avx512(jit);
    Reg left = jit_virtual(jit, in_mask ? BANK_MASK : BANK_VECTOR, MIN_VECTOR_BYTES);
    jit_append(jit, (Instruction){.opcode = in_mask ? X86_MASK_LEFT : X86_COUNT_LEFT,
                                  .width = (uint8_t)count,
                                  .immediate = 2 * first + parts - 1,
                                  .result = left});
    if (in_mask)
        return left;
    Reg limit = x86_broadcast(jit, ir_integer_type(type), left);
    return x86_binary(jit, x86_for_integer(X86_PCMPGTB, type), count * ir_size(type), limit,
                      jit_sequence(jit, ir_size(type), 0, 1), 0);
}

static Instruction access(const Jit *jit, int opcode, Reg address) {
    return (Instruction){.opcode = (uint16_t)opcode,
                         .width = MAX(jit->virtuals[address].bytes, MIN_VECTOR_BYTES),
                         .flags = TAKES_ADDRESS,
                         .sources[FLEXIBLE] = address};
}

static const IrPort *port_at(const Jit *jit, Reg address) {
    return &jit->ir->ports[jit->virtuals[address].port];
}

static Reg active_at(Jit *jit, Reg address) {
    const IrPort *port = port_at(jit, address);
    int size = ir_size(port->type);
    return jit_active(jit, port->type, port->parts, jit->virtuals[address].offset / size,
                      jit->virtuals[address].bytes / size);
}

Reg x86_load_partial(Jit *jit, Reg address) {
    IrType type = port_at(jit, address)->type;
    Instruction load = access(jit, X86_LOAD_PIECEWISE, address);
    if (x86_has_avx512(jit)) {
        load.opcode = (uint16_t)x86_for_integer(X86_MOVDQU8, type);
        load.flags |= ZEROING;
        load.sources[MASK] = active_at(jit, address);
        return x86_add(jit, load);
    }
    /* What was stored piecewise is forwarded only to the same pieces. */
    if (ir_size(type) >= 4 && !jit->stored[jit->virtuals[address].port]) {
        load.opcode = X86_MASKMOVPS;
        load.sources[FIRST] = active_at(jit, address);
        return x86_add(jit, load);
    }
    load.result = jit_virtual(jit, BANK_VECTOR, load.width);
    return jit_append(jit, load);
}

static void store_register(Jit *jit, Reg address, Reg value) {
    int bytes = jit->virtuals[address].bytes;
    Instruction store = access(jit, X86_STORE, address);
    store.flags |= HAS_EFFECT;
    store.sources[FIRST] = value;
    if (jit->block->partial && x86_has_avx512(jit)) {
        store.opcode = (uint16_t)x86_for_integer(X86_MOVDQU8_STORE, port_at(jit, address)->type);
        store.sources[MASK] = active_at(jit, address);
    } else if (jit->block->partial || (jit->block->streaming && bytes >= MIN_VECTOR_BYTES)) {
        store.opcode = jit->block->partial ? X86_STORE_PIECEWISE : X86_STORE_STREAMING;
        store.flags |= NEEDS_VECTOR;
    }
    jit_append(jit, store);
}

/* Two stores of half a register cost less than joining the halves. */
void x86_store(Jit *jit, Reg address, Reg value) {
    const Instruction *join = jit_absorbable(jit, value);
    Virtual whole = jit->virtuals[address];
    if (!join || (join->opcode != X86_INSERTF64X4 && join->opcode != X86_INSERTF128) ||
        whole.bytes != join->width || jit->block->partial || jit->block->streaming) {
        store_register(jit, address, value);
        return;
    }
    Reg halves[2] = {join->sources[FIRST], join->sources[FLEXIBLE]};
    int bytes = whole.bytes / 2;
    for (int i = 0; i < 2; i++)
        store_register(jit, jit_port_value(jit, whole.port, whole.offset + i * bytes, bytes),
                       halves[i]);
}
