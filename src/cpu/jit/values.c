/* Virtual registers, constants, and the list of instructions. */
#include <string.h>

#include "cpu/jit/jit.h"

static void *enlarged(Jit *jit, const void *items, int *capacity, size_t item_size) {
    int old_capacity = *capacity;
    *capacity = 2 * old_capacity + 32;
    void *larger = arena_alloc(jit->arena, (size_t)*capacity * item_size);
    return items ? memcpy(larger, items, (size_t)old_capacity * item_size) : larger;
}

Reg jit_virtual(Jit *jit, Bank bank, int bytes) {
    Reg value = ++jit->virtual_count;
    if (value >= jit->virtual_capacity)
        jit->virtuals = enlarged(jit, jit->virtuals, &jit->virtual_capacity, sizeof(Virtual));
    jit->virtuals[value] = (Virtual){
        .bank = (uint8_t)bank, .bytes = (uint8_t)bytes, .physical = NOWHERE, .pin = NOWHERE};
    return value;
}

Reg jit_append(Jit *jit, Instruction instruction) {
    Block *block = jit->block;
    int place = ++block->count;
    if (place >= block->capacity)
        block->instructions =
            enlarged(jit, block->instructions, &block->capacity, sizeof(Instruction));
    block->instructions[place] = instruction;
    jit->virtuals[instruction.result].definition = place;
    return instruction.result;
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

const uint64_t *jit_pattern(const Jit *jit, Reg value) {
    if (jit->virtuals[value].home != HOME_CONSTANT)
        return NULL;
    const Constant *constant = &jit->constants[jit->virtuals[value].offset];
    return constant->lanes ? NULL : &constant->pattern;
}

const Instruction *jit_absorbable(const Jit *jit, Reg value) {
    const Virtual *state = &jit->virtuals[value];
    if (!state->once || !state->definition)
        return NULL;
    const Instruction *instruction = &jit->block->instructions[state->definition];
    return instruction->opcode >= MACHINE_FIRST_OPCODE ? instruction : NULL;
}
