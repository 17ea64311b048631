/* Virtual registers, constants, and the list of instructions. */
#include <string.h>

#include "cpu/jit/jit.h"

/* Most of a large array is never touched, so it is not cleared. */
void *jit_enlarge(Jit *jit, const void *items, int *capacity, int wanted, size_t item_size) {
    if (*capacity > INT32_MAX / 2)
        raise_error(LW_ERROR_MEMORY, "out of memory: a kernel's code is too large");
    size_t old_size = (size_t)*capacity * item_size;
    *capacity = MAX(2 * *capacity, wanted);
    void *larger = arena_reserve(jit->arena, (size_t)*capacity * item_size);
    return old_size ? memcpy(larger, items, old_size) : larger;
}

Reg jit_port_value(Jit *jit, int port, int offset, int bytes) {
    Reg value = jit_virtual(jit, BANK_VECTOR, bytes);
    jit->virtuals[value].home = HOME_PORT;
    jit->virtuals[value].port = port;
    jit->virtuals[value].offset = offset;
    return value;
}

/* The keys of splats and of vectors differ in size. */
static Reg intern(Jit *jit, Bank bank, const void *key, size_t key_size, const uint64_t *pattern) {
    MapEntry *entry = map_entry(&jit->constant_numbering, key, key_size);
    if (entry->value)
        return *(const Reg *)entry->value;
    entry->key = arena_copy(jit->arena, key, key_size);
    Constant constant = {pattern ? NULL : entry->key, pattern ? *pattern : 0, NOWHERE, NOWHERE};
    Reg value = jit_virtual(jit, bank, jit->target.vector_bytes);
    jit->virtuals[value].home = HOME_CONSTANT;
    jit->virtuals[value].lasting = true;
    jit->virtuals[value].offset =
        ARENA_PUSH(jit->arena, jit->constants, jit->constant_count, constant);
    entry->value = arena_copy(jit->arena, &value, sizeof value);
    return value;
}

Reg jit_splat(Jit *jit, Bank bank, int size, uint64_t bits) {
    uint64_t key[2] = {bits & (UINT64_MAX >> (64 - 8 * size)), bank};
    for (int filled = size; filled < 8; filled *= 2)
        key[0] |= key[0] << (8 * filled);
    return intern(jit, bank, key, sizeof key[0] + 1, &key[0]);
}

Reg jit_vector(Jit *jit, const void *bytes) {
    return intern(jit, BANK_VECTOR, bytes, (size_t)jit->target.vector_bytes, NULL);
}

Reg jit_sequence(Jit *jit, int size, int first, int stride) {
    uint8_t bytes[MAX_VECTOR_BYTES + sizeof(int64_t)];
    int64_t value = first;
    for (int at = 0; at < jit->target.vector_bytes; at += size, value += stride)
        memcpy(bytes + at, &value, sizeof value);
    return jit_vector(jit, bytes);
}

const uint64_t *jit_pattern(const Jit *jit, Reg value) {
    if (jit->virtuals[value].home != HOME_CONSTANT)
        return NULL;
    const Constant *constant = &jit->constants[jit->virtuals[value].offset];
    return constant->lanes ? NULL : &constant->pattern;
}

const Instruction *jit_absorbable(const Jit *jit, Reg value) {
    const Virtual *state = &jit->virtuals[value];
    if (!state->once || state->lasting || !state->definition)
        return NULL;
    const Instruction *instruction = &jit->block->instructions[state->definition];
    return instruction->opcode >= MACHINE_FIRST_OPCODE ? instruction : NULL;
}

typedef struct Memo {
    int32_t key[4];
    Reg value;
    int depth, scope;
} Memo;

Reg *jit_memo(Jit *jit, const int32_t key[4]) {
    Memo *memo = NULL;
    MapEntry *entry = map_entry(&jit->memos, key, sizeof memo->key);
    if (!entry->value) {
        memo = ARENA_NEW(jit->arena, Memo, 1);
        entry->key = memcpy(memo->key, key, sizeof memo->key);
        entry->value = memo;
    }
    memo = entry->value;
    if (memo->depth > jit->depth || memo->scope != jit->scopes[memo->depth]) {
        memo->value = 0;
        memo->depth = jit->depth;
        memo->scope = jit->scopes[jit->depth];
    }
    return &memo->value;
}
