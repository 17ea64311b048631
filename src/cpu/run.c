/* Walks a schedule's stages, tiles and loops, and hands their pieces to threads. */
#include "base/float_state.h"
#include "base/numbers.h"
#include "cpu/fold.h"

/* One tile of a stage. */
typedef struct Tile {
    const Execution *execution;
    const Stage *stage;
    char *area; /* with its local buffers */
    int64_t index[LW_MAX_RANK];
    bool is_last;
} Tile;

typedef struct SharedLoop {
    const Tile *tile;
    const Loop *loop;
    Folding folding;
    int64_t leaves, chunks;
} SharedLoop;

typedef struct SharedStage {
    const Execution *execution;
    const Stage *stage;
} SharedStage;

static char *area_of(const Execution *execution, int task) {
    const Schedule *schedule = execution->schedule;
    return execution->workspace + schedule->areas_offset + (size_t)task * schedule->area_size;
}

/* Where a task's even share of some pieces starts. */
static int64_t share_start(int64_t pieces, int task, int tasks) {
    return pieces / tasks * task + MIN(pieces % tasks, task);
}

static char *operand_address(const Execution *execution, const Port *port) {
    return (port->is_written ? execution->data : execution->sources)[port->buffer];
}

static uintptr_t buffer_address(const Tile *tile, const Port *port) {
    const Execution *execution = tile->execution;
    const int64_t *place = &execution->schedule->places[port->buffer];
    switch (port->kind) {
    case BUFFER_OPERAND:
        return (uintptr_t)operand_address(execution, port);
    case BUFFER_COUNT:
        return (uintptr_t)place;
    case BUFFER_INDEX:
    case BUFFER_INDEX_STEP:
        return 0;
    default: {
        bool is_local = execution->schedule->layout.program->buffers[port->buffer].is_local;
        return (uintptr_t)(is_local ? tile->area : execution->workspace) + (uintptr_t)*place;
    }
    }
}

static Worker start_worker(const Tile *tile, const Loop *loop, char *area) {
    const Execution *execution = tile->execution;
    char *scratch = area + execution->schedule->scratch_offset;
    PortCursor *cursors = (PortCursor *)scratch;
    for (int i = 0; i < loop->port_count; i++) {
        const Port *port = &loop->ports[i];
        int64_t offset = loop->nest.offsets[i];
        for (int outer = 0; outer < tile->stage->outer_rank; outer++)
            offset += tile->index[outer] * port->outer_strides[outer];
        cursors[i] = (PortCursor){.tile = buffer_address(tile, port) + (uintptr_t)offset};
    }
    bool streams = execution->may_stream && loop->streaming_kernel;
    return (Worker){.loop = loop,
                    .grid = &loop->grids[tile->is_last],
                    .kernel = streams ? loop->streaming_kernel : loop->kernel,
                    .scratch = scratch,
                    .cursors = cursors,
                    .arguments = (PortArgument *)(cursors + loop->port_count)};
}

static char *chunk_block(const SharedLoop *shared, int64_t chunk) {
    const Execution *execution = shared->tile->execution;
    const States *states = &shared->loop->states;
    if (chunk == 0)
        return shared->tile->area + states->offset;
    return execution->workspace + execution->schedule->chunks_offset +
           (size_t)(chunk - 1) * states->bytes;
}

static void run_loop_share(void *argument, int32_t task) {
    SharedLoop *shared = argument;
    const Loop *loop = shared->loop;
    Worker worker = start_worker(shared->tile, loop, area_of(shared->tile->execution, task));
    int64_t pieces = loop->form == FORM_MAP ? worker.grid->kept_boxes : shared->chunks;
    int64_t first = share_start(pieces, task, loop->tasks);
    int64_t end = share_start(pieces, task + 1, loop->tasks);
    if (loop->form == FORM_MAP) {
        run_boxes(&worker, first, end);
        return;
    }
    int64_t step = loop->states.leaves_per_chunk;
    for (int64_t chunk = first; chunk < end; chunk++)
        fold_leaves(&worker, &shared->folding, chunk * step,
                    MIN((chunk + 1) * step, shared->leaves), chunk_block(shared, chunk));
}

static void run_map(const Tile *tile, const Loop *loop) {
    if (loop->tasks > 1) {
        run_tasks(tile->execution->threads, loop->tasks, run_loop_share,
                  &(SharedLoop){.tile = tile, .loop = loop});
    } else if (loop->has_elements) {
        Worker worker = start_worker(tile, loop, tile->area);
        run_boxes(&worker, 0, worker.grid->kept_boxes);
    }
}

static void run_fold(const Tile *tile, const Loop *loop) {
    SharedLoop shared = {.tile = tile,
                         .loop = loop,
                         .folding.places = tile->execution->schedule->places,
                         .leaves = loop->has_elements ? leaf_count(loop, &loop->grids[0]) : 0};
    if (loop->tasks > 1) {
        shared.chunks = divide_up(shared.leaves, loop->states.leaves_per_chunk);
        run_tasks(tile->execution->threads, loop->tasks, run_loop_share, &shared);
    }
    Worker worker = start_worker(tile, loop, tile->area);
    if (loop->tasks == 1)
        fold_leaves(&worker, &shared.folding, 0, shared.leaves, chunk_block(&shared, 0));
    /* Chunks are subtrees, so this completes the tree that one thread would have made. */
    for (int64_t step = 1; step < shared.chunks; step *= 2) {
        for (int64_t chunk = 0; chunk + step < shared.chunks; chunk += 2 * step)
            merge_blocks(&worker, &shared.folding, chunk_block(&shared, chunk),
                         chunk_block(&shared, chunk + step));
    }
    if (loop->has_elements)
        undo_widening(&worker, &shared.folding, chunk_block(&shared, 0));
}

static void run_tiles(const Execution *execution, const Stage *stage, int task, int64_t first,
                      int64_t end) {
    Tile tile;
    tile.execution = execution;
    tile.stage = stage;
    tile.area = area_of(execution, task);
    for (int64_t number = first; number < end; number++) {
        int64_t rest = number;
        tile.is_last = false;
        for (int i = 0; i < stage->outer_rank; i++) {
            const OuterMode *outer = &stage->outer[i];
            int64_t count = divide_up(outer->extent, outer->tile);
            tile.index[i] = count > 1 ? rest % count : 0;
            rest = count > 1 ? rest / count : rest;
            tile.is_last |= (tile.index[i] + 1) * outer->tile > outer->extent;
        }
        for (const Loop *loop = stage->loops; loop < stage->loops + stage->loop_count; loop++)
            (loop->form == FORM_MAP ? run_map : run_fold)(&tile, loop);
    }
}

static void run_stage_share(void *argument, int32_t task) {
    const SharedStage *shared = argument;
    const Stage *stage = shared->stage;
    run_tiles(shared->execution, stage, task, share_start(stage->tiles, task, stage->tasks),
              share_start(stage->tiles, task + 1, stage->tasks));
}

void run_stages(const Execution *execution, int first, int end) {
    FloatState caller = float_state_enter();
    for (int index = first; index < end; index++) {
        const Stage *stage = &execution->schedule->stages[index];
        if (stage->tasks > 1)
            run_tasks(execution->threads, stage->tasks, run_stage_share,
                      &(SharedStage){execution, stage});
        else
            run_tiles(execution, stage, 0, 0, stage->tiles);
    }
    if (execution->may_stream)
        stream_fence();
    float_state_leave(caller);
}

void run_single_call(const Execution *execution) {
    const Loop *loop = execution->schedule->single_call;
    PortArgument ports[MOST_SINGLE_CALL_PORTS];
    for (int i = 0; i < loop->port_count; i++)
        ports[i] =
            (PortArgument){operand_address(execution, &loop->ports[i]) + loop->nest.offsets[i],
                           loop->ports[i].row_stride};
    const Mode *modes = loop->nest.modes;
    KernelArguments call = {modes[0].extent, loop->nest.rank > 1 ? modes[1].extent : 1, NULL,
                            ports};
    FloatState caller = float_state_enter();
    loop->kernel->run(&call, loop->kernel);
    float_state_leave(caller);
}
