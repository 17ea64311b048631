/* `evaluate`: text, with operands as keywords. */
#include "call.h"

/* A parsed text. A slot is chosen by hash, and a newcomer replaces what is there. */
typedef struct parsed {
    PyObject *text;
    PyObject *names;
    program_object *program;
    uint64_t returned; /* a bit for each operand that the call returns */
} parsed;

enum { PARSED_COUNT = 256 };

static parsed cache[PARSED_COUNT];

static bool is_out_name(const char *name) {
    return strncmp(name, "out", 3) == 0 && name[3 + strspn(name + 3, "0123456789")] == '\0';
}

/* The last statement's values if they have operands, and otherwise all outputs. */
static uint64_t returned_operands(const program_object *program) {
    uint64_t values = 0;
    for (uint64_t rest = program->outputs; rest; rest &= rest - 1) {
        int i = __builtin_ctzll(rest);
        if (is_out_name(lw_expr_operand_name(program->expr, i)))
            values |= (uint64_t)1 << i;
    }
    return values ? values : program->outputs;
}

/* An out= that the text neither writes nor mentions would be ignored without a word. */
static bool check_out_is_used(const program_object *program, const char *source) {
    for (int i = 0; i < lw_expr_operand_count(program->expr); i++) {
        bool is_out = strcmp(lw_expr_operand_name(program->expr, i), "out") == 0;
        if (is_out && !(program->outputs >> i & 1) && !strstr(source, "out")) {
            PyErr_SetString(PyExc_ValueError,
                            "nothing is written to out=, which takes a final bare expression; a "
                            "tuple goes to out0=, out1= and so on");
            return false;
        }
    }
    return true;
}

static program_object *parse(PyObject *text, PyObject *names) {
    const char *name_texts[LW_MAX_OPERANDS];
    const char *source = NULL;
    lw_expr *expr = NULL;
    Py_ssize_t count = keyword_count(names);
    if (count > LW_MAX_OPERANDS) {
        PyErr_Format(PyExc_ValueError, "%zd operands are past the limit of %d (LW_MAX_OPERANDS)",
                     count, LW_MAX_OPERANDS);
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(names, i), "s", &name_texts[i]))
            return NULL;
    if (!PyArg_Parse(text, "s", &source) ||
        !succeeded(lw_expr_parse(core.context, source, name_texts, (int32_t)count, &expr)))
        return NULL;
    program_object *program = program_wrap(expr);
    if (program && !check_out_is_used(program, source))
        Py_CLEAR(program);
    if (program)
        program->checks_casts = true;
    return program;
}

static const parsed *find_parsed(PyObject *text, PyObject *names) {
    size_t hash = (size_t)PyUnicode_Type.tp_hash(text) + (size_t)keyword_count(names);
    parsed *slot = &cache[hash % PARSED_COUNT];
    if (program_is_current(slot->program) && same_keywords(slot->names, names) &&
        (slot->text == text || PyUnicode_Compare(slot->text, text) == 0))
        return slot;
    program_object *program = parse(text, names);
    if (!program)
        return NULL;
    Py_XSETREF(slot->text, Py_NewRef(text));
    Py_XSETREF(slot->names, Py_XNewRef(names));
    Py_XSETREF(slot->program, program);
    slot->returned = returned_operands(program);
    return slot;
}

static PyObject *operand_object(const call_state *call, PyObject *const *values, int operand) {
    return call->fresh >> operand & 1 ? call_result(call, operand) : Py_NewRef(values[operand]);
}

static PyObject *collect(const call_state *call, PyObject *const *values, uint64_t returned) {
    if (returned && !(returned & (returned - 1)))
        return operand_object(call, values, __builtin_ctzll(returned));
    PyObject *results = PyTuple_New(__builtin_popcountll(returned));
    for (int i = 0; results && returned; i++, returned &= returned - 1)
        PyTuple_SET_ITEM(results, i, operand_object(call, values, __builtin_ctzll(returned)));
    return results;
}

static PyObject *run(PyObject *text, PyObject *const *values, PyObject *names, action what) {
    const parsed *found = find_parsed(text, names);
    if (!found)
        return NULL;
    uint64_t returned = found->returned;
    int count = lw_expr_operand_count(found->program->expr);
    PyObject *result = NULL;
    call_state call;
    call_begin(&call, found->program);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        bool given = i < keyword_count(names) && (values[i] != Py_None || !(returned >> i & 1));
        ok = call_add(&call, given ? values[i] : NULL);
    }
    if (ok && what != ACTION_RUN)
        result = call_explain(&call, what);
    else if (ok && call_run(&call))
        result = collect(&call, values, returned);
    call_end(&call);
    return result;
}

static PyObject *evaluator_invoke(PyObject *self, const arguments *given, action what) {
    (void)self;
    if (given->positional != 1 || !PyUnicode_Check(given->values[0]))
        return PyErr_Format(PyExc_TypeError,
                            "evaluate() takes a string, and then the operands as keywords");
    return run(given->values[0], given->values + 1, given->names, what);
}

static PyObject *evaluator_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)args;
    (void)keywords;
    return callable_new(type, evaluator_invoke);
}

PyTypeObject evaluator_type = {
    .ob_base = {.ob_base = {.ob_refcnt = 1}},
    .tp_name = "lanewise.Evaluator",
    .tp_basicsize = sizeof(callable_object),
    .tp_base = &callable_type,
    .tp_new = evaluator_new,
};
