/* When values are used, and which of those that outlive a block stay in registers. */
#include "cpu/jit/jit.h"

static bool is_dead(const Jit *jit, const Instruction *instruction) {
    const Virtual *result = &jit->virtuals[instruction->result];
    return !(instruction->flags & HAS_EFFECT) && !result->lasting && !result->last_use;
}

/* Uses in a rare region keep a value alive, but must not keep it in a register. */
static void forget_next_uses(Jit *jit, const Block *block, int branch) {
    for (int place = branch; place < block->instructions[branch].immediate; place++) {
        const Instruction *instruction = &block->instructions[place];
        for (int k = 0; k < SOURCE_COUNT; k++)
            jit->virtuals[instruction->sources[k]].next_use = instruction->next_uses[k];
    }
}

static void pass_hint_back(Jit *jit, const Instruction *instruction) {
    const Virtual *result = &jit->virtuals[instruction->result];
    int slot = instruction->opcode < MACHINE_FIRST_OPCODE ? FIRST : TIED;
    Virtual *source = &jit->virtuals[instruction->sources[slot]];
    if (instruction->sources[slot] && !source->lasting && instruction->opcode != MACHINE_OPEN)
        source->hint = instruction->opcode == MACHINE_ASSIGN ? instruction->result : result->hint;
}

void jit_find_uses(Jit *jit, Block *block) {
    for (int place = block->count; place > 0; place--) {
        Instruction *instruction = &block->instructions[place];
        if (is_dead(jit, instruction)) {
            *instruction = (Instruction){.opcode = MACHINE_DEAD};
            continue;
        }
        if (instruction->flags & RARELY_TAKEN)
            forget_next_uses(jit, block, place);
        pass_hint_back(jit, instruction);
        for (int k = 0; k < SOURCE_COUNT; k++) {
            const Virtual *source = &jit->virtuals[instruction->sources[k]];
            instruction->next_uses[k] = source->last_use ? source->next_use : 0;
        }
        for (int k = 0; k < SOURCE_COUNT; k++) {
            Virtual *source = &jit->virtuals[instruction->sources[k]];
            if (!instruction->sources[k])
                continue;
            source->next_use = place;
            source->last_use = MAX(source->last_use, place);
        }
    }
}

static void count_hot_uses(Jit *jit, const Block *block) {
    for (int place = 1; place <= block->count; place++) {
        const Instruction *instruction = &block->instructions[place];
        for (int k = 0; k < SOURCE_COUNT; k++) {
            Virtual *source = &jit->virtuals[instruction->sources[k]];
            if (source->lasting)
                source->hot_uses++;
        }
        if (instruction->flags & RARELY_TAKEN)
            place = instruction->immediate;
    }
}

/* Carries come first, since in memory they cost a store as well as a load. A value that changes
 * with the row would too, once a row. */
static int64_t merit(const Virtual *value) {
    if (value->section == IR_PER_LANE)
        return INT64_MAX;
    return 2 * (int64_t)value->hot_uses + (value->section == IR_PER_ROW);
}

static void pin_bank(Jit *jit, Bank bank, const Reg *lasting, int count) {
    enum { SLACK = 2 };
    uint64_t unpinned = jit->target.registers[bank];
    int total = __builtin_popcountll(unpinned);
    while (unpinned) {
        Virtual *best = NULL;
        for (int i = 0; i < count; i++) {
            Virtual *value = &jit->virtuals[lasting[i]];
            if (value->bank == bank && value->pin == NOWHERE &&
                merit(value) > (best ? merit(best) : 0))
                best = value;
        }
        if (!best)
            return;
        /* A carry's new value takes the place of the old, and is part of the pressure. */
        int needed = jit->pressure[bank] + SLACK;
        if (best->section == IR_PER_LANE) {
            needed = MIN(needed, total / 2);
            jit->pressure[bank] = MAX(jit->pressure[bank] - 1, jit->pressure[bank] / 2);
        }
        if (__builtin_popcountll(unpinned) <= MAX(needed, SOURCE_COUNT))
            return;
        best->pin = (int16_t)(63 - __builtin_clzll(unpinned));
        unpinned &= ~bit(best->pin);
        jit->pinned[best->pin] = (Reg)(best - jit->virtuals);
    }
}

void jit_pin(Jit *jit) {
    count_hot_uses(jit, jit->block);
    Reg *lasting = NULL;
    int count = 0;
    for (Reg value = 1; value < jit->virtual_count; value++) {
        if (jit->virtuals[value].lasting)
            ARENA_PUSH(jit->arena, lasting, count, value);
    }
    for (int bank = 0; bank < BANK_COUNT; bank++)
        pin_bank(jit, (Bank)bank, lasting, count);
    for (int i = 0; i < count; i++) {
        Virtual *value = &jit->virtuals[lasting[i]];
        if (value->pin == NOWHERE && value->home == HOME_NONE) {
            value->home = HOME_FRAME;
            value->offset = jit_frame_room(jit, jit->target.vector_bytes);
        }
    }
}
