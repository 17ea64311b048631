/* Spaces, and reading any format as keys. */
#include "sparse/pattern.h"

uint64_t space_axes(const Space *space) {
    uint64_t axes = 0;
    for (int axis = 0; axis < space->rank; axis++)
        axes |= space->extents[axis] != 1 ? bit(axis) : 0;
    return axes;
}

int64_t space_size(const Space *space, uint64_t axes) {
    int64_t size = 1;
    for (int axis = 0; axis < space->rank; axis++)
        size = saturating_product(size, has_bit(axes, axis) ? space->extents[axis] : 1);
    return size;
}

void space_set_order(Space *space, const int *first, int count) {
    uint64_t placed = 0;
    int length = 0;
    for (int i = -count; i < 2 * space->rank; i++) {
        int axis = i < 0 ? first[count + i] : i < space->rank ? i : i - space->rank;
        bool must_wait = i >= 0 && i < space->rank && space->extents[axis] == 1;
        if (axis != NO_AXIS && !has_bit(placed, axis) && !must_wait) {
            space->order[length++] = (uint8_t)axis;
            placed |= bit(axis);
        }
    }
    space->key_bits = 0;
    for (int i = space->rank - 1; i >= 0; i--) {
        space->shifts[space->order[i]] = (int16_t)space->key_bits;
        space->key_bits += log2_up(space->extents[space->order[i]]);
    }
}

void space_strides(const Space *space, uint64_t axes, int64_t size, int64_t *strides) {
    for (int i = space->rank - 1; i >= 0; i--) {
        int axis = space->order[i];
        bool counts = has_bit(axes, axis) && space->extents[axis] != 1;
        strides[axis] = counts ? size : 0;
        size = saturating_product(size, counts ? space->extents[axis] : 1);
    }
}

/* The first of `count` rising indices that is at least `wanted`. */
static int64_t lower_bound(Indices indices, int64_t count, int64_t wanted) {
    int64_t first = 0;
    while (count > 0) {
        int64_t half = count / 2;
        bool is_after = index_at(indices, first + half) < wanted;
        first += is_after ? count - half : 0;
        count = half;
    }
    return first;
}

Reader reader_at(const Pattern *pattern, int64_t position, int64_t end) {
    int axis = compressed_axis(pattern->tensor);
    Reader reader = {pattern, position, end, 0,
                     axis == NO_AXIS ? 0 : pattern->tensor->tensor.extents[axis]};
    if (!pattern->keys && axis != NO_AXIS && position > 0)
        reader.row = lower_bound(indices_from(axis_indices(pattern->tensor, axis), 1),
                                 pattern->tensor->tensor.extents[axis], position + 1);
    return reader;
}

int64_t reader_index(Reader *reader, int axis) {
    Indices indices = axis_indices(reader->pattern->tensor, axis);
    if (axis != compressed_axis(reader->pattern->tensor))
        return index_at(indices, reader->position);
    while (index_at(indices, reader->row + 1) <= reader->position)
        reader->row++;
    return reader->row;
}

static void fetch_next(const Pattern *pattern, Indices indices, int64_t position, int64_t count) {
    if (pattern->count >= FAR_ENTRIES)
        fetch_ahead(indices_from(indices, position + count).data, count * indices.width);
}

int reader_rows(Reader *reader, const Routines *routines, int most, int32_t *starts) {
    const lw_sparse *tensor = reader->pattern->tensor;
    int axis = compressed_axis(tensor);
    int64_t row = reader_index(reader, axis);
    int rows = routines->read_starts(starts, indices_from(axis_indices(tensor, axis), row),
                                     (int)MIN(reader->end_row - row, BLOCK), reader->position,
                                     (int)MIN(reader->end - reader->position, most));
    fetch_next(reader->pattern, axis_indices(tensor, axis), row, rows);
    return rows;
}

static int shift_of(const Pattern *pattern, const Space *space, int axis) {
    return pattern->axes[axis] == NO_AXIS ? 0 : space->shifts[pattern->axes[axis]];
}

int reader_keys(Reader *reader, const Space *space, const Routines *routines, int most, Tag tag,
                uint64_t *keys, int32_t *starts) {
    const Pattern *pattern = reader->pattern;
    const lw_sparse *tensor = pattern->tensor;
    int count = (int)MIN(reader->end - reader->position, most);
    int compressed = compressed_axis(tensor);
    const uint64_t *base = &tag.value;
    if (pattern->keys) {
        routines->encode(keys, base, (Indices){pattern->keys + reader->position, 8}, INT64_MAX,
                         tag.bits, count);
        fetch_next(pattern, (Indices){pattern->keys, 8}, reader->position, count);
    } else if (compressed != NO_AXIS) {
        int rows = reader_rows(reader, routines, most, starts);
        uint64_t step = bit(shift_of(pattern, space, compressed) + tag.bits);
        routines->spread_keys(keys, (uint64_t)reader->row * step + tag.value, step, starts, rows);
        reader->row += rows - 1;
        count = starts[rows];
        base = NULL;
    } else if (tensor->tensor.rank == 0) {
        routines->spread_keys(keys, tag.value, 0, (int32_t[]){0, count}, 1);
    }
    for (int axis = 0; axis < tensor->tensor.rank && !pattern->keys; axis++) {
        if (axis == compressed)
            continue;
        if (!routines->encode(
                keys, base, indices_from(axis_indices(tensor, axis), reader->position),
                tensor->tensor.extents[axis], shift_of(pattern, space, axis) + tag.bits, count))
            return 0;
        fetch_next(pattern, axis_indices(tensor, axis), reader->position, count);
        base = NULL;
    }
    reader->position += count;
    return count;
}

static int own_major(const Pattern *pattern, const Space *space) {
    int axis = 0;
    while (pattern->axes[axis] != space_major(space))
        axis++;
    return axis;
}

int64_t pattern_major_at(const Pattern *pattern, const Space *space, int64_t position) {
    if (pattern->keys)
        return (int64_t)(pattern->keys[position] >> space->shifts[space_major(space)]);
    Reader reader = reader_at(pattern, position, pattern->count);
    return reader_index(&reader, own_major(pattern, space));
}

int64_t pattern_seek(const Pattern *pattern, const Space *space, int64_t major) {
    if (pattern->keys)
        return lower_bound((Indices){pattern->keys, 8}, pattern->count,
                           major << space->shifts[space_major(space)]);
    int axis = own_major(pattern, space);
    Indices indices = axis_indices(pattern->tensor, axis);
    return axis == compressed_axis(pattern->tensor) ? index_at(indices, major)
                                                    : lower_bound(indices, pattern->count, major);
}
