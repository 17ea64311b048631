/* Selects instructions for stores and for partial steps. */
#include "cpu/jit/aarch64/aarch64.h"

Reg neon_active(Jit *jit, IrType type, int parts, int first, int count) {
    (void)count;
    Reg left = neon_unary(jit, NEON_COUNT_LEFT, type, 0, 2 * first + parts - 1);
    return neon_binary(jit, NEON_CMGT, type, left, jit_sequence(jit, ir_size(type), 0, 1));
}

Reg neon_load_partial(Jit *jit, Reg address) {
    return jit_append(jit, (Instruction){.opcode = NEON_LOAD_PIECEWISE,
                                         .flags = TAKES_ADDRESS,
                                         .result = jit_virtual(jit, BANK_VECTOR, NEON_BYTES),
                                         .sources[FLEXIBLE] = address});
}

void neon_store(Jit *jit, Reg address, Reg value) {
    Instruction store = {
        .opcode = NEON_STORE, .flags = TAKES_ADDRESS | HAS_EFFECT, .sources = {0, value, address}};
    if (jit->block->partial) {
        store.opcode = NEON_STORE_PIECEWISE;
        store.flags |= NEEDS_VECTOR;
    }
    jit_append(jit, store);
}
