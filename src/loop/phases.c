/* Finds the outer modes that consecutive passes share.
 *
 * An outer mode is a kept mode of every pass of a phase, and every buffer that is passed on within
 * the phase is written and read at the same index of it. Each tile of the outer modes is then a
 * problem of its own. */
#include <string.h>

#include "base/numbers.h"
#include "loop/owners.h"
#include "loop/program.h"

enum { UNSET = 0xff };

static bool is_passed_on(const Buffer *buffer) {
    return buffer->kind != BUFFER_OPERAND && buffer->producer >= 0;
}

/* The mode at which an access reads what the producer wrote along one outer mode. */
static int reading_mode(const Program *program, const Access *access, int outer) {
    const Buffer *buffer = &program->buffers[access->buffer];
    int written = program->passes[buffer->producer].outer_modes[outer];
    const uint8_t *found = memchr(buffer->producer_modes, written, (size_t)buffer->rank);
    if (!found)
        return UNSET;
    /* A diagonal would tie a second axis to the tile, along which the buffer is not cut alike. */
    int mode = access->modes[found - buffer->producer_modes];
    int axes = 0;
    for (int axis = 0; axis < buffer->rank; axis++)
        axes += access->modes[axis] == mode;
    return axes == 1 ? mode : UNSET;
}

/* Sets the pass's outer modes, and returns those of `candidates` that it can share. */
static uint64_t shareable_modes(const Program *program, const Phase *phase, Pass *pass,
                                uint64_t candidates) {
    uint64_t shared = 0;
    for (int outer = 0; outer < phase->outer_rank; outer++) {
        bool agrees = has_bit(candidates, outer);
        int mode = UNSET;
        for (int i = 0; agrees && i < pass->access_count; i++) {
            const Access *access = &pass->accesses[i];
            const Buffer *buffer = &program->buffers[access->buffer];
            if (access->is_written || !is_passed_on(buffer) || buffer->producer < phase->first_pass)
                continue;
            int read = reading_mode(program, access, outer);
            agrees = read != UNSET && (mode == UNSET || mode == read);
            mode = read;
        }
        pass->outer_modes[outer] = (uint8_t)mode;
        shared |= agrees && mode < pass->kept_rank ? bit(outer) : 0;
    }
    return shared;
}

static void close_phase(Program *program, Phase *phase, uint64_t shared) {
    int rank = 0;
    for (int outer = 0; outer < phase->outer_rank; outer++) {
        if (!has_bit(shared, outer))
            continue;
        for (int i = 0; i < phase->pass_count; i++) {
            uint8_t *modes = program->passes[phase->first_pass + i].outer_modes;
            modes[rank] = modes[outer];
        }
        rank++;
    }
    phase->outer_rank = rank;
}

static void group_passes(Program *program, Arena *keep) {
    Phase *phase = NULL;
    uint64_t shared = 0;
    for (int index = 0; index < program->pass_count; index++) {
        Pass *pass = &program->passes[index];
        pass->outer_modes =
            ARENA_NEW(keep, uint8_t, MAX(pass->rank, phase ? phase->outer_rank : 0));
        uint64_t still_shared = phase ? shareable_modes(program, phase, pass, shared) : 0;
        if (phase && (still_shared || pass->finishes)) {
            shared = still_shared;
        } else {
            if (phase)
                close_phase(program, phase, shared);
            Phase next = {.first_pass = index,
                          .outer_rank = pass->fold_count ? pass->kept_rank : 0};
            ARENA_PUSH(keep, program->phases, program->phase_count, next);
            phase = &program->phases[program->phase_count - 1];
            for (int outer = 0; outer < phase->outer_rank; outer++)
                pass->outer_modes[outer] = (uint8_t)outer;
            shared = phase->outer_rank ? UINT64_MAX : 0;
        }
        pass->phase = program->phase_count - 1;
        phase->pass_count++;
    }
    if (phase)
        close_phase(program, phase, shared);
}

static void mark_local_buffers(Program *program) {
    for (int i = 0; i < program->buffer_count; i++) {
        Buffer *buffer = &program->buffers[i];
        buffer->is_local =
            is_passed_on(buffer) && (buffer->producer > 0 || !program->checks_need_pass);
    }
    for (const Pass *pass = program->passes; pass < program->passes + program->pass_count; pass++) {
        for (int i = 0; i < pass->access_count; i++) {
            Buffer *buffer = &program->buffers[pass->accesses[i].buffer];
            if (buffer->is_local && program->passes[buffer->producer].phase != pass->phase)
                buffer->is_local = false;
            buffer->last_phase = pass->phase;
        }
    }
}

static bool is_kept_whole(const Buffer *buffer) {
    return buffer->kind == BUFFER_KEPT && !buffer->is_local;
}

static bool can_inherit(const Program *program, const Buffer *heir, const Buffer *owner) {
    uint8_t modes[LW_MAX_RANK];
    return is_kept_whole(owner) && !owner->heir_of &&
           owner->last_phase < program->passes[heir->producer].phase &&
           type_size(owner->type) == type_size(heir->type) && owner->rank == heir->rank &&
           match_dims(heir->dims, owner->dims, heir->rank, modes);
}

/* An iteration then needs room for two of its steps, however many there are. */
static void hand_on_rooms(Program *program) {
    for (int i = 0; i < program->buffer_count; i++) {
        Buffer *heir = &program->buffers[i];
        for (int owner = 0; owner < i && is_kept_whole(heir) && !heir->heir_of; owner++) {
            if (can_inherit(program, heir, &program->buffers[owner])) {
                heir->heir_of = owner;
                program->buffers[owner].last_phase = heir->last_phase;
            }
        }
    }
}

static bool only_copies_states(const Program *program, const Pass *pass) {
    for (int i = 0; i < pass->store_count; i++) {
        const Store *store = &pass->stores[i];
        if (pass->terms[store->term].value->kind != VALUE_REDUCE ||
            !program->buffers[pass->accesses[store->access].buffer].is_local)
            return false;
    }
    return pass->finishes;
}

/* Empties such passes, and has the later ones read the states themselves. */
static void skip_copies(Program *program, Arena *keep) {
    int *state_of_copy = ARENA_NEW(keep, int, program->buffer_count);
    for (Pass *pass = program->passes; pass < program->passes + program->pass_count; pass++) {
        for (int i = 0; i < pass->access_count; i++) {
            int state = state_of_copy[pass->accesses[i].buffer];
            if (state)
                pass->accesses[i].buffer = state;
        }
        if (!only_copies_states(program, pass))
            continue;
        for (const Store *store = pass->stores; store < pass->stores + pass->store_count; store++)
            state_of_copy[pass->accesses[store->access].buffer] =
                pass->accesses[pass->terms[store->term].access].buffer;
        pass->store_count = pass->term_count = pass->access_count = 0;
        pass->cost = 0;
    }
}

void program_form_phases(Program *program, Arena *keep) {
    group_passes(program, keep);
    mark_local_buffers(program);
    hand_on_rooms(program);
    skip_copies(program, keep);
}
