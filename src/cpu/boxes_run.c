#include "base/numbers.h"
#include "cpu/boxes.h"

typedef struct Box {
    int64_t extents[LW_MAX_RANK];
    int variant;
} Box;

static void locate_box(const Worker *worker, int64_t number, Box *box) {
    const Loop *loop = worker->loop;
    const Grid *grid = worker->grid;
    for (int i = 0; i < loop->port_count; i++)
        worker->cursors[i].box = worker->cursors[i].tile;
    box->variant = 0;
    for (const Walk *walk = grid->walks; walk < grid->walks + grid->walk_count; walk++) {
        const Mode *mode = &loop->nest.modes[walk->mode];
        int64_t index = number % walk->count;
        number /= walk->count;
        bool is_last = index == walk->count - 1;
        box->extents[walk->mode] = is_last ? walk->last_box : mode->box;
        box->variant |= is_last ? walk->ragged_bit : 0;
        for (int i = 0; i < loop->port_count; i++)
            worker->cursors[i].box += (uintptr_t)(index * mode->box * mode->strides[i]);
    }
}

static void move_arguments(const Worker *worker, int mode, int64_t steps) {
    for (int i = 0; i < worker->loop->port_count; i++) {
        PortArgument *argument = &worker->arguments[i];
        argument->base = address_of((uintptr_t)argument->base +
                                    (uintptr_t)(steps * worker->loop->ports[i].box_strides[mode]));
    }
}

/* Runs lanes that are cut into rows: the whole rows, and then what is left. */
static void run_wrapped(const Worker *worker, KernelArguments call) {
    const Loop *loop = worker->loop;
    int64_t rest = call.lanes % loop->wrap;
    call.rows = call.lanes / loop->wrap;
    call.lanes = loop->wrap;
    if (call.rows > 0)
        worker->kernel->run(&call, worker->kernel);
    if (rest == 0)
        return;
    PortArgument *moved = worker->arguments + loop->port_count;
    for (int i = 0; i < loop->port_count; i++) {
        int64_t offset = call.rows * call.ports[i].row_stride;
        moved[i] = (PortArgument){address_of((uintptr_t)call.ports[i].base + (uintptr_t)offset), 0};
    }
    worker->kernel->run(&(KernelArguments){rest, 1, call.scratch, moved}, worker->kernel);
}

static void run_planes(const Worker *worker, const Box *box) {
    const Loop *loop = worker->loop;
    int rank = loop->nest.rank;
    KernelArguments call = {1, 1, worker->scratch + loop->kernel_scratch_offset, worker->arguments};
    int first_plane = 0;
    while (first_plane < loop->lane_modes)
        call.lanes *= box->extents[first_plane++];
    if (!loop->wrap && first_plane < rank)
        call.rows = box->extents[first_plane++];
    int64_t index[LW_MAX_RANK];
    for (int mode = first_plane; mode < rank; mode++)
        index[mode] = 0;
    for (;;) {
        if (loop->wrap)
            run_wrapped(worker, call);
        else
            worker->kernel->run(&call, worker->kernel);
        int mode = first_plane;
        for (; mode < rank && index[mode] + 1 == box->extents[mode]; mode++) {
            if (index[mode] > 0)
                move_arguments(worker, mode, -index[mode]);
            index[mode] = 0;
        }
        if (mode >= rank)
            return;
        index[mode]++;
        move_arguments(worker, mode, 1);
    }
}

static const Packer *packer_of(const Worker *worker, const Box *box, int port) {
    return worker->grid->packers[box->variant * worker->loop->port_count + port];
}

static void run_box(const Worker *worker, const Box *box) {
    const Loop *loop = worker->loop;
    for (int i = 0; i < loop->port_count; i++) {
        const Port *port = &loop->ports[i];
        PortCursor *cursor = &worker->cursors[i];
        char *base =
            port->is_packed ? worker->scratch + port->packed_offset : address_of(cursor->box);
        worker->arguments[i] = (PortArgument){base, port->row_stride};
        /* An input that is broadcast from box to box is packed only once. */
        if (port->is_packed && !port->is_written &&
            (cursor->packed != cursor->box || cursor->packed_variant != box->variant)) {
            pack_run(packer_of(worker, box, i), base, address_of(cursor->box));
            cursor->packed = cursor->box;
            cursor->packed_variant = box->variant;
        }
    }
    run_planes(worker, box);
    for (int i = 0; loop->packs && i < loop->port_count; i++) {
        const Port *port = &loop->ports[i];
        if (port->is_packed && port->is_written)
            pack_run(packer_of(worker, box, i), address_of(worker->cursors[i].box),
                     worker->scratch + port->packed_offset);
    }
}

void run_boxes(const Worker *worker, int64_t first, int64_t end) {
    Box box;
    for (int mode = 0; mode < worker->loop->nest.rank; mode++)
        box.extents[mode] = worker->grid->box[mode];
    for (int64_t number = first; number < end; number++) {
        locate_box(worker, number, &box);
        run_box(worker, &box);
    }
}
