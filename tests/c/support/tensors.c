#include "support/tensors.h"

#include <string.h>

void check_status(lw_status status, lw_status expected, const char *words, const char *file,
                  int line) {
    if (status == expected && (status == LW_OK || strstr(lw_last_error(), words)))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", lw_status_name(expected), words,
                lw_status_name(status), status == LW_OK ? "" : lw_last_error());
    _fail(file, line);
}

int open_context(void **state) {
    return (int)lw_context_create(NULL, (lw_context **)state);
}

int close_context(void **state) {
    lw_context_destroy(*state);
    return 0;
}

void random_tensor_create(RandomTensor *made, Random *random, lw_type type, const int64_t *extents,
                          int rank) {
    int order[MOST_TEST_RANK] = {0};
    bool is_plain = random_between(random, 0, 2) == 0;
    for (int i = 0; i < rank; i++) {
        int place = is_plain ? i : (int)random_between(random, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
    int64_t stride = 1;
    int64_t span = 1;
    int64_t first = 0;
    made->count = 1;
    for (int i = rank - 1; i >= 0; i--) {
        int axis = order[i];
        int64_t twist = is_plain ? 0 : random_between(random, -6, 3);
        int64_t step = twist == 1 ? 2 * stride : stride;
        int64_t reach = extents[axis] ? step * (extents[axis] - 1) : 0;
        made->extents[axis] = extents[axis];
        made->strides[axis] = twist == 2 ? -step : step;
        made->count *= extents[axis];
        first += twist == 2 ? reach : 0;
        span += reach;
        stride = reach + step + (twist == 3);
    }
    made->size = made->count ? (size_t)span * lw_type_size(type) : 0;
    made->memory = fenced_create(made->size, random_between(random, 0, 3) > 0);
    random_fill(random, made->memory.bytes, made->size);
    made->tensor = (lw_tensor){
        .data = made->memory.bytes + (made->count ? first * (int64_t)lw_type_size(type) : 0),
        .type = type,
        .rank = rank,
        .extents = made->extents,
        .strides = made->strides,
    };
}

char *element_at(const lw_tensor *tensor, int64_t number) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += number % tensor->extents[axis] * tensor->strides[axis];
        number /= tensor->extents[axis];
    }
    return (char *)tensor->data + offset * (int64_t)lw_type_size(tensor->type);
}
