/* Result arrays. Their data comes from a NumPy memory handler that aligns it to a cache line, so
 * that no vector store is split, and keeps a few freed blocks, so that a loop does not pay for
 * page faults on each turn. NumPy calls a handler with the GIL held. */
#include "core.h"

#include <sys/mman.h>

enum {
    ALIGNMENT = 64,
    CACHED_BLOCKS = 16,
    CACHED_BYTES = 256 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    NUMPY_TRACE_DOMAIN = 389047 /* numpy.lib.tracemalloc_domain */
};

/* Lies just before a block's data. */
typedef struct header {
    void *allocation;
    size_t capacity;
} header;

static struct {
    header *blocks[CACHED_BLOCKS]; /* oldest first */
    int count;
    size_t bytes;
} cache;

static PyObject *handler_capsule;

static header *take_cached(int index) {
    header *block = cache.blocks[index];
    cache.bytes -= block->capacity;
    cache.count--;
    for (int i = index; i < cache.count; i++)
        cache.blocks[i] = cache.blocks[i + 1];
    return block;
}

void results_trim(void) {
    while (cache.count)
        free(take_cached(0)->allocation);
}

static void *allocate_fresh(size_t size) {
    size_t alignment = size >= (size_t)2 * HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : ALIGNMENT;
    char *allocation = size <= PY_SSIZE_T_MAX ? malloc(size + sizeof(header) + alignment) : NULL;
    if (!allocation)
        return NULL;
    char *data = allocation + sizeof(header);
    data += -(uintptr_t)data & (alignment - 1);
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE_BYTES)
        madvise(data, size, MADV_HUGEPAGE);
#endif
    ((header *)data)[-1] = (header){allocation, size};
    return data;
}

static void *allocate(void *unused, size_t size) {
    (void)unused;
    for (int i = cache.count - 1; i >= 0; i--) {
        size_t capacity = cache.blocks[i]->capacity;
        if (capacity >= size && capacity - size <= size / 8)
            return take_cached(i) + 1;
    }
    void *data = allocate_fresh(size);
    if (data)
        return data;
    results_trim();
    return allocate_fresh(size);
}

static void release(void *unused, void *data, size_t size) {
    (void)unused;
    (void)size;
    if (!data)
        return;
    header *block = (header *)data - 1;
    if (block->capacity > CACHED_BYTES) {
        free(block->allocation);
        return;
    }
    while (cache.count == CACHED_BLOCKS || cache.bytes + block->capacity > CACHED_BYTES)
        free(take_cached(0)->allocation);
    cache.blocks[cache.count++] = block;
    cache.bytes += block->capacity;
}

static void *allocate_zeroed(void *unused, size_t count, size_t size) {
    size_t bytes = 0;
    void *data = __builtin_mul_overflow(count, size, &bytes) ? NULL : allocate(unused, bytes);
    return data ? memset(data, 0, bytes) : NULL;
}

static void *reallocate(void *unused, void *data, size_t size) {
    void *moved = allocate(unused, size);
    if (moved && data) {
        size_t capacity = ((header *)data)[-1].capacity;
        memcpy(moved, data, capacity < size ? capacity : size);
        release(unused, data, capacity);
    }
    return moved;
}

bool results_init(void) {
    static PyDataMem_Handler handler = {
        "lanewise", 1, {NULL, allocate, allocate_zeroed, reallocate, release}};
    handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL);
    return handler_capsule != NULL;
}

PyObject *result_new(const lw_tensor *layout) {
    PyArray_Descr *dtype = dtype_of_type(layout->type);
    if (!dtype)
        return NULL;
    npy_intp extents[LW_MAX_RANK];
    npy_intp strides[LW_MAX_RANK];
    npy_intp element = PyDataType_ELSIZE(dtype);
    npy_intp size = element;
    bool row_major = true;
    for (int i = layout->rank - 1; i >= 0; i--) {
        extents[i] = layout->extents[i];
        strides[i] = layout->strides[i] * element;
        row_major &= extents[i] == 1 || strides[i] == size;
        size *= extents[i];
    }
    void *data = allocate(NULL, (size_t)size);
    if (!data) {
        Py_DECREF(dtype);
        return PyErr_Format(PyExc_MemoryError, "cannot allocate a result of %zd bytes", size);
    }
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, dtype, layout->rank, extents,
                             row_major || !size ? NULL : strides, data, NPY_ARRAY_WRITEABLE, NULL);
    if (!array) {
        release(NULL, data, (size_t)size);
        return NULL;
    }
    /* PyDataMem_SetHandler has the same effect, but costs more than a whole small call. */
    ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(handler_capsule);
    PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_OWNDATA);
    PyTraceMalloc_Track(NUMPY_TRACE_DOMAIN, (uintptr_t)data, (size_t)size);
    return array;
}
