/* Streams of bytes, labels, the constant pool, and the pages that they end up in. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/jit/jit.h"

static Mark mark_here(const Jit *jit, Label label) {
    return (Mark){jit->stream, label, jit->streams[jit->stream].size};
}

Label jit_label(Jit *jit) {
    Mark start_of_pool = {.stream = STREAM_POOL};
    if (jit->label_count == POOL_LABEL)
        ARENA_PUSH(jit->arena, jit->labels, jit->label_count, start_of_pool);
    return ARENA_PUSH(jit->arena, jit->labels, jit->label_count, start_of_pool);
}

void jit_place(Jit *jit, Label label) {
    jit->labels[label] = mark_here(jit, label);
    jit->streams[jit->stream].last_label = jit->labels[label].offset;
}

void jit_refer(Jit *jit, Label label) {
    ARENA_PUSH(jit->arena, jit->references, jit->reference_count, mark_here(jit, label));
}

static int add_to_pool(Jit *jit, const Constant *constant) {
    Bytes *pool = &jit->streams[STREAM_POOL];
    uint8_t *vector = jit_room_in(jit, pool);
    int offset = pool->size;
    pool->size += jit->target.vector_bytes;
    if (constant->lanes)
        memcpy(vector, constant->lanes, (size_t)jit->target.vector_bytes);
    for (int at = 0; !constant->lanes && at < jit->target.vector_bytes; at += sizeof(uint64_t))
        memcpy(vector + at, &constant->pattern, sizeof(uint64_t));
    return offset;
}

int32_t jit_pool_offset(Jit *jit, const Virtual *value, bool whole) {
    Constant *constant = &jit->constants[value->offset];
    if (whole && constant->vector_at == NOWHERE)
        constant->pattern_at = constant->vector_at = add_to_pool(jit, constant);
    if (constant->pattern_at == NOWHERE) {
        if (jit->pattern_room % jit->target.vector_bytes == 0)
            jit->pattern_room = add_to_pool(jit, constant);
        constant->pattern_at = jit->pattern_room;
        memcpy(jit->streams[STREAM_POOL].bytes + jit->pattern_room, &constant->pattern,
               sizeof(uint64_t));
        jit->pattern_room += sizeof(uint64_t);
    }
    return constant->pattern_at;
}

int32_t jit_frame_room(Jit *jit, int bytes) {
    int32_t offset = (int32_t)round_up(jit->frame_size, MIN(bytes, jit->target.vector_bytes));
    jit->frame_size = offset + bytes;
    return offset;
}

void jit_place_ports(Jit *jit, const uint8_t *registers, int count) {
    const IrKernel *ir = jit->ir;
    int taken = 0;
    jit->port_places = ARENA_NEW(jit->arena, int32_t, ir->port_count);
    for (IrSection section = IR_PER_LANE; section > IR_PER_CALL; section--) {
        for (int i = 0; i < ir->port_count; i++) {
            if (ir->ports[i].section == section)
                jit->port_places[i] =
                    taken < count ? registers[taken++] : -1 - jit_frame_room(jit, sizeof(char *));
        }
    }
}

static _Noreturn void raise_no_pages(size_t size) {
    raise_error(LW_ERROR_MEMORY, "out of memory: could not map %zu bytes for a kernel's code",
                size);
}

/* Running out of memory is no refusal. */
static bool is_refusal(int error) {
    return error != ENOMEM;
}

static uint8_t *map_pages(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                0);
}

bool jit_is_permitted(void) {
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *page = map_pages(size);
    if (page == MAP_FAILED)
        return true;
    bool refused = mprotect(page, size, PROT_READ | PROT_EXEC) != 0 && is_refusal(errno);
    munmap(page, size);
    return !refused;
}

/* Nothing raises between mapping the pages and handing them over, so none can leak. */
bool jit_link(Jit *jit, CpuKernel *kernel) {
    size_t starts[STREAM_COUNT];
    size_t size = 0;
    for (int i = 0; i < STREAM_COUNT; i++) {
        starts[i] = i == STREAM_POOL ? (size_t)round_up((int64_t)size, MAX_VECTOR_BYTES) : size;
        size = starts[i] + (size_t)jit->streams[i].size;
    }
    if (size > (size_t)jit->target.reach)
        raise_no_pages(size);
    size = (size_t)round_up((int64_t)size, sysconf(_SC_PAGESIZE));
    uint8_t *pages = map_pages(size);
    if (pages == MAP_FAILED)
        raise_no_pages(size);

    for (int i = 0; i < STREAM_COUNT; i++) {
        if (jit->streams[i].size)
            memcpy(pages + starts[i], jit->streams[i].bytes, (size_t)jit->streams[i].size);
    }
    for (int i = 0; i < jit->reference_count; i++) {
        const Mark *reference = &jit->references[i];
        const Mark *label = &jit->labels[reference->label];
        uint8_t *from = pages + starts[reference->stream] + reference->offset;
        jit->target.patch(from, pages + starts[label->stream] + label->offset - from);
    }

    if (mprotect(pages, size, PROT_READ | PROT_EXEC) != 0) {
        bool refused = is_refusal(errno);
        munmap(pages, size);
        if (refused)
            return false;
        raise_no_pages(size);
    }
    /* On Arm, this cleans the data cache and invalidates the instruction cache of every core. */
    __builtin___clear_cache((char *)pages, (char *)pages + size);
    *kernel = (CpuKernel){.scratch_size =
                              jit->frame_size > STACK_FRAME_LIMIT ? (size_t)jit->frame_size : 0,
                          .isa = jit->isa,
                          .step = jit->step,
                          .program = pages,
                          .code_size = starts[STREAM_COLD] + (size_t)jit->streams[STREAM_COLD].size,
                          .mapped_size = size};
    /* ISO C has no cast from data to code. */
    memcpy((void *)&kernel->run, (const void *)&pages, sizeof kernel->run);
    return true;
}

void jit_release(CpuKernel *kernel) {
    if (kernel->mapped_size)
        munmap((void *)kernel->program, kernel->mapped_size);
    kernel->mapped_size = 0;
}
