/* Appends words to the code, and makes up for the short fields that they have. */
#include <string.h>

#include "cpu/jit/aarch64/aarch64.h"

void a64_put(Jit *jit, Word word) {
    uint8_t *at = jit_room(jit);
    memcpy(at, &word, sizeof word);
    jit_wrote(jit, at + sizeof word);
}

void a64_put_reference(Jit *jit, Word word, Label label) {
    a64_put(jit, word);
    jit_refer(jit, label);
}

void a64_put_constant(Jit *jit, int d, uint64_t bits) {
    a64_put(jit, a64_move_bits(d, (uint16_t)bits, 0, false));
    for (int shift = 16; shift < 64; shift += 16) {
        if ((uint16_t)(bits >> shift))
            a64_put(jit, a64_move_bits(d, (uint16_t)(bits >> shift), shift, true));
    }
}

void a64_put_arithmetic(Jit *jit, Arithmetic op, int d, int n, int32_t immediate) {
    if (immediate >= 0 && immediate < A64_IMMEDIATE_LIMIT) {
        a64_put(jit, a64_arithmetic_immediate(op, d, n, immediate));
        return;
    }
    a64_put_constant(jit, X_CONSTANT, (uint64_t)(int64_t)immediate);
    a64_put(jit, a64_arithmetic(op, d, n, X_CONSTANT, 0));
}

static bool join_previous(Jit *jit, Transfer transfer) {
    const Bytes *code = &jit->streams[jit->stream];
    if (code->size == code->last_label)
        return false;
    uint8_t *previous = code->bytes + code->size - sizeof(Word);
    Word word;
    memcpy(&word, previous, sizeof word);
    bool to_port = transfer.base != X_FRAME && transfer.base != A64_SP;
    word = a64_pair(word, transfer, jit->block->streaming && to_port);
    if (word)
        memcpy(previous, &word, sizeof word);
    return word != 0;
}

void a64_put_transfer(Jit *jit, Transfer transfer) {
    if (!a64_reaches(transfer.unit, transfer.offset)) {
        a64_put_arithmetic(jit, A64_ADD, X_ADDRESS, transfer.base, transfer.offset);
        transfer.base = X_ADDRESS;
        transfer.offset = 0;
    }
    if (!join_previous(jit, transfer))
        a64_put(jit, a64_transfer(transfer));
}
