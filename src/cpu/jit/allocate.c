/* Register allocation in one pass over a block, which is encoded on the way. When registers run
 * out, the value whose next use is furthest leaves. */
#include "cpu/jit/allocate.h"

void allocator_spill(Jit *jit, Virtual *value) {
    if (jit->free_slot_count) {
        value->offset = jit->free_slots[--jit->free_slot_count];
    } else {
        value->offset = jit_frame_room(jit, jit->target.vector_bytes);
        ARENA_PUSH(jit->arena, jit->free_slots, jit->slot_count, 0);
    }
    value->home = HOME_FRAME;
    jit->target.save(jit, value, value->physical);
}

void allocator_free_slot(Jit *jit, Virtual *value) {
    if (value->home == HOME_FRAME && (!value->lasting || value->pin != NOWHERE)) {
        jit->free_slots[jit->free_slot_count++] = value->offset;
        value->home = HOME_NONE;
    }
}

void allocator_release(Allocator *allocator, Reg dead) {
    Virtual *value = &allocator->virtuals[dead];
    if (value->physical != NOWHERE)
        vacate(allocator, value->physical);
    allocator_free_slot(allocator->jit, value);
    value->next_use = value->last_use = 0;
}

/* How little a value needs its register. One that is in memory already leaves for free. With no
 * next use the distance wraps, to more than any other. */
static uint64_t remoteness(const Allocator *allocator, const Virtual *value) {
    uint64_t distance = (uint32_t)(value->next_use - allocator->place);
    return distance << 2 * (value->home != HOME_NONE);
}

/* There must be a candidate. */
static int most_remote(const Allocator *allocator, uint64_t candidates) {
    uint64_t best = 0;
    for (; candidates; candidates &= candidates - 1) {
        int physical = lowest(candidates);
        uint64_t own = remoteness(allocator, &allocator->virtuals[allocator->held[physical]]);
        best = MAX(best, own << 6 | (unsigned)physical);
    }
    return (int)(best & 63);
}

static uint64_t unlocked(const Allocator *allocator, Bank bank) {
    return allocator->jit->target.registers[bank] & ~allocator->locked;
}

/* Finds a register, empties it and locks it. */
static int take(Allocator *allocator, Bank bank, int preferred) {
    uint64_t empty = unlocked(allocator, bank) & ~allocator->busy;
    int physical = preferred;
    if (!empty) {
        physical = most_remote(allocator, unlocked(allocator, bank));
        Virtual *victim = &allocator->virtuals[allocator->held[physical]];
        if (victim->home == HOME_NONE)
            allocator_spill(allocator->jit, victim);
        vacate(allocator, physical);
    } else if (preferred == NOWHERE || !has_bit(empty, preferred)) {
        physical = lowest(empty);
    }
    allocator->locked |= bit(physical);
    return physical;
}

static int preference(const Allocator *allocator, Reg reg) {
    const Virtual *value = &allocator->virtuals[reg];
    return value->lasting ? value->pin : allocator->virtuals[value->hint].pin;
}

/* The value that follows one in a port's memory and is still to be loaded, or none. It would have
 * been made soon after. */
static Reg neighbour_of(const Allocator *allocator, Reg reg) {
    enum { SOON = 8 };
    const Virtual *value = &allocator->virtuals[reg];
    for (Reg next = reg + 1; next < MIN(reg + SOON, allocator->jit->virtual_count); next++) {
        const Virtual *other = &allocator->virtuals[next];
        if (other->home == HOME_PORT && other->port == value->port && other->next_use &&
            other->last_use && other->offset == value->offset + value->bytes)
            return other->physical == NOWHERE ? next : 0;
    }
    return 0;
}

/* Gives the target a pair of loads to merge, if there is room. */
static void load_neighbour(Allocator *allocator, Reg reg) {
    enum { SLACK = 2 };
    uint64_t empty = unlocked(allocator, BANK_VECTOR) & ~allocator->busy & ~allocator->pins;
    Reg next = __builtin_popcountll(empty) > SLACK ? neighbour_of(allocator, reg) : 0;
    if (!next)
        return;
    hold(allocator, take(allocator, BANK_VECTOR, lowest(empty)), next);
    allocator->jit->target.load(allocator->jit, lowest(empty), &allocator->virtuals[next]);
}

static void load(Allocator *allocator, int physical, Reg reg) {
    allocator->jit->target.load(allocator->jit, physical, &allocator->virtuals[reg]);
    if (allocator->jit->target.loads_apart && allocator->virtuals[reg].home == HOME_PORT)
        load_neighbour(allocator, reg);
}

int allocator_fetch(Allocator *allocator, Reg reg) {
    Virtual *value = &allocator->virtuals[reg];
    if (value->physical == NOWHERE) {
        hold(allocator, take(allocator, value->bank, preference(allocator, reg)), reg);
        load(allocator, value->physical, reg);
    }
    return value->physical;
}

static bool in_register(const Allocator *allocator, Reg reg) {
    return allocator->virtuals[reg].physical != NOWHERE;
}

static bool dies_here(const Allocator *allocator, Reg reg) {
    return allocator->virtuals[reg].last_use == allocator->place;
}

static void retire_sources(Allocator *allocator, const Instruction *instruction) {
    for (int k = 0; k < SOURCE_COUNT; k++) {
        Reg source = instruction->sources[k];
        if (!source || !allocator->virtuals[source].last_use)
            continue;
        if (dies_here(allocator, source))
            allocator_release(allocator, source);
        else
            allocator->virtuals[source].next_use = instruction->next_uses[k];
    }
}

/* A register for `result` that starts with the source's value, and is its own if it dies here. */
static int overwritable(Allocator *allocator, Reg source, Reg result) {
    Jit *jit = allocator->jit;
    const Virtual *value = &allocator->virtuals[source];
    if (value->physical != NOWHERE && dies_here(allocator, source))
        return value->physical;
    int physical = take(allocator, value->bank, preference(allocator, result));
    if (value->physical == NOWHERE)
        load(allocator, physical, source);
    else
        jit->target.move(jit, physical, value->physical, MAX(value->bytes, MIN_VECTOR_BYTES));
    return physical;
}

/* ---- The target's instructions ---- */

static bool exchange(const Allocator *allocator, Instruction *instruction, int lower, int higher) {
    Instruction old = *instruction;
    if (!old.sources[lower] || !old.sources[higher] ||
        !allocator->jit->target.exchange(instruction, lower, higher))
        return false;
    instruction->sources[lower] = old.sources[higher];
    instruction->sources[higher] = old.sources[lower];
    instruction->next_uses[lower] = old.next_uses[higher];
    instruction->next_uses[higher] = old.next_uses[lower];
    return true;
}

/* Overwriting is free for a register that dies, and for a value that has to be loaded anyway. */
static int overwriting_cost(const Allocator *allocator, Reg source) {
    if (!in_register(allocator, source))
        return dies_here(allocator, source) ? 2 : 3;
    if (!dies_here(allocator, source))
        return 4;
    return allocator->virtuals[source].lasting ? 0 : 1;
}

static void arrange_sources(const Allocator *allocator, Instruction *instruction) {
    const Reg *sources = instruction->sources;
    for (int k = FIRST; sources[TIED] && k <= FLEXIBLE; k++) {
        if (sources[k] &&
            overwriting_cost(allocator, sources[k]) < overwriting_cost(allocator, sources[TIED]))
            exchange(allocator, instruction, TIED, k);
    }
    if (sources[FIRST] && !in_register(allocator, sources[FIRST]) &&
        (in_register(allocator, sources[FLEXIBLE]) ||
         (dies_here(allocator, sources[FIRST]) && !dies_here(allocator, sources[FLEXIBLE]))))
        exchange(allocator, instruction, FIRST, FLEXIBLE);
}

/* Loading pays if the value is needed again before the one that it would push out. */
static bool stays_in_memory(const Allocator *allocator, const Instruction *instruction) {
    Virtual value = allocator->virtuals[instruction->sources[FLEXIBLE]];
    if (instruction->flags & TAKES_ADDRESS)
        return true;
    if (value.physical != NOWHERE || !instruction->memory_bytes ||
        (value.home == HOME_PORT && value.bytes < instruction->memory_bytes))
        return false;
    value.next_use = instruction->next_uses[FLEXIBLE];
    if (!value.next_use)
        return true;
    uint64_t candidates = unlocked(allocator, value.bank);
    if (__builtin_popcountll(candidates & ~allocator->busy) > 1)
        return false;
    candidates &= allocator->busy & ~allocator->pins;
    if (!candidates)
        return true;
    const Virtual *victim =
        &allocator->virtuals[allocator->held[most_remote(allocator, candidates)]];
    return victim->home == HOME_NONE ||
           remoteness(allocator, victim) <= remoteness(allocator, &value);
}

/* Dying sources are released only after encoding, which may yet read one from its slot. */
static int place_result(Allocator *allocator, const Instruction *instruction,
                        const Assignment *registers) {
    int preferred = preference(allocator, instruction->result);
    Bank bank = allocator->virtuals[instruction->result].bank;
    uint64_t dying = 0;
    for (int k = FIRST; k < SOURCE_COUNT; k++) {
        if (registers->sources[k] != NOWHERE && dies_here(allocator, instruction->sources[k]))
            dying |= bit(registers->sources[k]) & allocator->jit->target.registers[bank];
    }
    if (preferred != NOWHERE && has_bit(dying, preferred))
        return preferred;
    if (dying && (preferred == NOWHERE || has_bit(allocator->busy, preferred)))
        return lowest(dying);
    return take(allocator, bank, preferred);
}

static void allocate_instruction(Allocator *allocator, Instruction *instruction) {
    Assignment registers = {NOWHERE, NOWHERE, {NOWHERE, NOWHERE, NOWHERE, NOWHERE}};
    const Reg *sources = instruction->sources;
    arrange_sources(allocator, instruction);
    for (int k = FIRST; k < SOURCE_COUNT; k++) {
        if (sources[k] && (k != FLEXIBLE || !stays_in_memory(allocator, instruction)))
            registers.sources[k] = allocator_fetch(allocator, sources[k]);
    }
    if (instruction->flags & (NEEDS_VECTOR | NEEDS_MASK))
        registers.spare =
            take(allocator, instruction->flags & NEEDS_MASK ? BANK_MASK : BANK_VECTOR, NOWHERE);
    if (sources[TIED])
        registers.result = overwritable(allocator, sources[TIED], instruction->result);
    else if (instruction->result)
        registers.result = place_result(allocator, instruction, &registers);
    allocator->jit->target.encode(allocator->jit, instruction, &registers);
    retire_sources(allocator, instruction);
    if (instruction->result)
        hold(allocator, registers.result, instruction->result);
}

/* ---- Blocks ---- */

static void allocate_step(Allocator *allocator, Instruction *instruction) {
    Reg source = instruction->sources[FIRST];
    Reg result = instruction->result;
    allocator->locked = 0;
    for (int k = 0; k < SOURCE_COUNT; k++) {
        if (in_register(allocator, instruction->sources[k]))
            allocator->locked |= bit(allocator->virtuals[instruction->sources[k]].physical);
    }
    switch (instruction->opcode) {
    case MACHINE_DEAD:
        return;
    case MACHINE_COPY: {
        int physical = overwritable(allocator, source, result);
        retire_sources(allocator, instruction);
        hold(allocator, physical, result);
        return;
    }
    case MACHINE_OPEN:
        scope_open_value(&allocator->virtuals[result], &allocator->virtuals[source]);
        break;
    case MACHINE_BRANCH:
        scope_branch(allocator, instruction);
        break;
    case MACHINE_ASSIGN:
        scope_assign(allocator, result, source);
        break;
    case MACHINE_JOIN:
        scope_join(allocator);
        break;
    default:
        allocate_instruction(allocator, instruction);
        return;
    }
    retire_sources(allocator, instruction);
}

void jit_allocate(Jit *jit, Block *block) {
    jit->virtuals[0] = (Virtual){.physical = NOWHERE, .pin = NOWHERE};
    jit_find_uses(jit, block);
    Allocator allocator = {.jit = jit, .virtuals = jit->virtuals, .block = block};
    scope_enter_block(&allocator);
    for (allocator.place = 1; allocator.place <= block->count; allocator.place++)
        allocate_step(&allocator, &block->instructions[allocator.place]);
    scope_leave_block(&allocator);
}
