/* One callable for each row of the operator table. */
#include "call.h"

typedef enum keyword {
    KEY_OUT,
    KEY_AXIS,
    KEY_KEEPDIMS,
    KEY_DTYPE,
    KEY_NAN,
    KEY_CORRECTION,
    KEY_DDOF,
    KEY_MIN,
    KEY_MAX,
    KEY_COPY,
    KEY_DEVICE,
    KEY_ORDER,
    KEY_COUNT
} keyword;

static const char *const keyword_texts[KEY_COUNT] = {"out", "axis",       "keepdims", "dtype",
                                                     "nan", "correction", "ddof",     "min",
                                                     "max", "copy",       "device",   "order"};
static PyObject *keyword_names[KEY_COUNT];

/* All that an operator's expression depends on. */
typedef struct form {
    unsigned absent; /* a bit for each clip bound that is left out */
    operator_options options;
} form;

enum { FORM_COUNT = 8 };

typedef struct operator_object {
    callable_object base;
    lw_op op;
    lw_op_info info;
    unsigned keywords;  /* a bit for each that it takes */
    int required;       /* leading arguments that have no keyword */
    int optional_count; /* keywords that may follow those by position */
    keyword optional[2];
    int next_form;
    program_object *programs[FORM_COUNT];
    form forms[FORM_COUNT];
} operator_object;

typedef struct request {
    PyObject *inputs[3];
    PyObject *keywords[KEY_COUNT];
    NPY_ORDER order;
    form form;
} request;

bool operators_init(void) {
    for (int i = 0; i < KEY_COUNT; i++) {
        keyword_names[i] = PyUnicode_InternFromString(keyword_texts[i]);
        if (!keyword_names[i])
            return false;
    }
    return true;
}

/* ---- Arguments ---- */

static keyword find_keyword(PyObject *name) {
    for (keyword key = 0; key < KEY_COUNT; key++)
        if (name == keyword_names[key])
            return key;
    keyword key = 0;
    while (key < KEY_COUNT && PyUnicode_Compare(name, keyword_names[key]) != 0)
        key++;
    return key;
}

static bool sort_arguments(const operator_object *self, const arguments *given, request *asked) {
    Py_ssize_t extra = given->positional - self->required;
    if (extra < 0 || extra > self->optional_count) {
        PyErr_Format(PyExc_TypeError, "%s() takes %s%d positional argument(s), not %zd",
                     self->info.name, extra > 0 ? "at most " : "",
                     self->required + (extra > 0 ? self->optional_count : 0), given->positional);
        return false;
    }
    for (int i = 0; i < self->required; i++)
        asked->inputs[i] = given->values[i];
    for (int i = 0; i < extra; i++)
        asked->keywords[self->optional[i]] = given->values[self->required + i];
    for (Py_ssize_t i = 0; i < keyword_count(given->names); i++) {
        PyObject *name = PyTuple_GET_ITEM(given->names, i);
        keyword key = find_keyword(name);
        bool known = self->keywords >> key & 1;
        if (!known || asked->keywords[key]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", self->info.name,
                         known ? "multiple values for" : "an unexpected keyword", name);
            return false;
        }
        asked->keywords[key] = given->values[given->positional + i];
    }
    return true;
}

static bool is_text(PyObject *value, const char *text) {
    return PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, text) == 0;
}

static bool parse_nan_mode(PyObject *name, lw_nan_mode *mode) {
    if (is_text(name, "ignore"))
        *mode = LW_NAN_IGNORE;
    else if (!is_text(name, "propagate"))
        PyErr_Format(PyExc_ValueError, "nan= is \"propagate\" or \"ignore\", not %R", name);
    return !PyErr_Occurred();
}

static bool parse_correction(PyObject *correction, PyObject *ddof, double *value) {
    if (correction && ddof)
        PyErr_SetString(PyExc_ValueError, "give correction= or ddof=, not both");
    else
        *value = PyFloat_AsDouble(correction ? correction : ddof);
    return !PyErr_Occurred();
}

static bool check_device(PyObject *device) {
    if (device == Py_None || is_text(device, "cpu"))
        return true;
    PyErr_Format(PyExc_ValueError, "device= is \"cpu\" or None, not %R", device);
    return false;
}

static bool parse_order(PyObject *const *given, NPY_ORDER *order) {
    PyObject *name = given[KEY_ORDER];
    if (is_text(name, "K"))
        return true;
    *order = is_text(name, "F") ? NPY_FORTRANORDER : NPY_CORDER;
    if (*order == NPY_CORDER && !is_text(name, "C"))
        PyErr_Format(PyExc_ValueError, "order= is \"K\", \"C\" or \"F\", not %R", name);
    else if (given[KEY_OUT])
        PyErr_SetString(PyExc_ValueError, "give order= or out=, not both");
    return !PyErr_Occurred();
}

static bool parse_options(PyObject *const *given, operator_options *options) {
    lw_op_options *op = &options->op;
    if (given[KEY_KEEPDIMS])
        op->keepdims = PyObject_IsTrue(given[KEY_KEEPDIMS]);
    return op->keepdims >= 0 && (!given[KEY_AXIS] || parse_axes(given[KEY_AXIS], options)) &&
           (!given[KEY_DTYPE] || parse_type(given[KEY_DTYPE], &op->type)) &&
           (!given[KEY_NAN] || parse_nan_mode(given[KEY_NAN], &op->nan)) &&
           (!given[KEY_DEVICE] || check_device(given[KEY_DEVICE])) &&
           (!(given[KEY_CORRECTION] || given[KEY_DDOF]) ||
            parse_correction(given[KEY_CORRECTION], given[KEY_DDOF], &op->correction));
}

static PyObject *unless_none(PyObject *value) {
    return value == Py_None ? NULL : value;
}

static bool parse_request(const operator_object *self, const arguments *given, request *asked) {
    memset(asked->keywords, 0, sizeof asked->keywords);
    asked->order = NPY_KEEPORDER;
    asked->form.absent = 0;
    asked->form.options.op = (lw_op_options){0};
    asked->form.options.axis_count = LW_ALL_AXES;
    if (!sort_arguments(self, given, asked))
        return false;
    if (given->names || given->positional > self->required) {
        if (!parse_options(asked->keywords, &asked->form.options))
            return false;
        PyObject *out = asked->keywords[KEY_OUT];
        if (out && PyTuple_Check(out) && PyTuple_GET_SIZE(out) == 1)
            out = PyTuple_GET_ITEM(out, 0);
        asked->keywords[KEY_OUT] = unless_none(out);
        if (asked->keywords[KEY_ORDER] && !parse_order(asked->keywords, &asked->order))
            return false;
    }
    if (self->op == LW_OP_CLIP) {
        asked->inputs[1] = unless_none(asked->keywords[KEY_MIN]);
        asked->inputs[2] = unless_none(asked->keywords[KEY_MAX]);
        asked->form.absent = (asked->inputs[1] ? 0U : 2U) | (asked->inputs[2] ? 0U : 4U);
    }
    if (self->op == LW_OP_ASTYPE && asked->form.options.op.type == LW_AUTO) {
        PyErr_SetString(PyExc_TypeError, "astype() needs a dtype");
        return false;
    }
    return true;
}

/* The library reports these too, but NumPy's users catch a class of their own. */
static bool check_axes(const operator_options *options, PyObject *x) {
    if (options->axis_count <= 0 || !PyArray_Check(x))
        return true;
    int rank = PyArray_NDIM((PyArrayObject *)x);
    for (int i = 0; i < options->axis_count; i++) {
        if (options->axes[i] >= -rank && options->axes[i] < rank)
            continue;
        PyObject *exceptions = PyImport_ImportModule("numpy.exceptions");
        PyObject *error =
            exceptions ? PyObject_CallMethod(exceptions, "AxisError", "ii", options->axes[i], rank)
                       : NULL;
        if (error)
            PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_XDECREF(error);
        Py_XDECREF(exceptions);
        return false;
    }
    return true;
}

/* ---- Expressions ---- */

static bool same_form(const form *a, const form *b) {
    const operator_options *x = &a->options;
    const operator_options *y = &b->options;
    bool same = a->absent == b->absent && x->axis_count == y->axis_count &&
                x->op.type == y->op.type && x->op.nan == y->op.nan &&
                x->op.keepdims == y->op.keepdims && x->op.correction == y->op.correction;
    for (int i = 0; same && i < x->axis_count; i++)
        same = x->axes[i] == y->axes[i];
    return same;
}

static program_object *build_program(const operator_object *self, const form *wanted) {
    static const char *const names[2][3] = {{"x", "y", "z"}, {"x", "min", "max"}};
    program_object *program = program_empty();
    lw_node inputs[3] = {LW_NO_NODE, LW_NO_NODE, LW_NO_NODE};
    lw_node value = LW_NO_NODE;
    bool ok = program != NULL;
    for (int i = 0; ok && i < self->info.arity; i++)
        if (!(wanted->absent >> i & 1))
            ok = succeeded(
                lw_expr_input(program->expr, names[self->op == LW_OP_CLIP][i], &inputs[i]));
    if (!ok ||
        !program_apply(program, self->op, inputs, self->info.arity, &wanted->options, &value) ||
        !program_output(program, "out", value)) {
        Py_XDECREF(program);
        return NULL;
    }
    program->checks_casts = true;
    program->checks_shape = self->info.is_reduction;
    return program;
}

/* A borrowed reference. */
static program_object *find_program(operator_object *self, const form *wanted) {
    for (int i = 0; i < FORM_COUNT; i++)
        if (program_is_current(self->programs[i]) && same_form(&self->forms[i], wanted))
            return self->programs[i];
    program_object *program = build_program(self, wanted);
    if (program) {
        int slot = self->next_form;
        self->next_form = (slot + 1) % FORM_COUNT;
        self->forms[slot] = *wanted;
        Py_XSETREF(self->programs[slot], program);
    }
    return program;
}

/* ---- Calls ---- */

static bool is_traced(PyObject *value) {
    return value && Py_IS_TYPE(value, core.traced_type);
}

static PyObject *or_none(PyObject *value) {
    return value ? value : Py_None;
}

static PyObject *trace(operator_object *self, const request *asked) {
    if (asked->order != NPY_KEEPORDER)
        return PyErr_Format(PyExc_TypeError, "order= cannot be traced; pass out= to the call");
    PyObject *inputs = PyTuple_New(self->info.arity);
    for (int i = 0; inputs && i < self->info.arity; i++)
        PyTuple_SET_ITEM(inputs, i, Py_NewRef(or_none(asked->inputs[i])));
    return PyObject_CallFunction(
        core.trace_operator, "ONNOi", self, inputs, options_to_tuple(&asked->form.options),
        or_none(asked->keywords[KEY_OUT]), asked->keywords[KEY_COPY] == Py_False);
}

static PyObject *run(operator_object *self, const request *asked, action what) {
    program_object *program = find_program(self, &asked->form);
    if (!program)
        return NULL;
    PyObject *out = asked->keywords[KEY_OUT];
    PyObject *result = NULL;
    call_state call;
    call_begin(&call, program);
    bool ok = true;
    for (int i = 0; ok && i < self->info.arity; i++)
        ok = !asked->inputs[i] || call_add(&call, asked->inputs[i]);
    if (ok && (asked->order == NPY_KEEPORDER ? call_add(&call, out)
                                             : call_add_like(&call, asked->order))) {
        if (what != ACTION_RUN)
            result = call_explain(&call, what);
        else if (call_run(&call))
            result = out ? Py_NewRef(out) : call_result(&call, call.count - 1);
    }
    call_end(&call);
    return result;
}

/* Whether astype(x, dtype, copy=False) has nothing to do. */
static bool needs_no_copy(const request *asked) {
    PyArrayObject *x = (PyArrayObject *)asked->inputs[0];
    return asked->keywords[KEY_COPY] == Py_False && asked->order == NPY_KEEPORDER &&
           !asked->keywords[KEY_OUT] && PyArray_CheckExact(x) && PyArray_ISNOTSWAPPED(x) &&
           type_of_dtype(PyArray_DESCR(x)) == asked->form.options.op.type;
}

static PyObject *operator_invoke(PyObject *object, const arguments *given, action what) {
    operator_object *self = (operator_object *)object;
    request asked;
    asked.inputs[0] = asked.inputs[1] = asked.inputs[2] = NULL;
    if (!parse_request(self, given, &asked))
        return NULL;
    if (what == ACTION_RUN) {
        if (is_traced(asked.inputs[0]) || is_traced(asked.inputs[1]) ||
            is_traced(asked.inputs[2]) || is_traced(asked.keywords[KEY_OUT]))
            return trace(self, &asked);
        if (needs_no_copy(&asked))
            return Py_NewRef(asked.inputs[0]);
    }
    return check_axes(&asked.form.options, asked.inputs[0]) ? run(self, &asked, what) : NULL;
}

/* ---- The type ---- */

static void allow_by_position(operator_object *self, keyword key) {
    self->keywords |= 1U << key;
    self->optional[self->optional_count++] = key;
}

static void choose_parameters(operator_object *self) {
    self->required = self->info.arity;
    self->keywords = 1U << KEY_OUT | 1U << KEY_DTYPE;
    if (self->info.has_nan_mode)
        self->keywords |= 1U << KEY_NAN;
    if (self->info.is_reduction) {
        self->keywords |= 1U << KEY_KEEPDIMS;
        allow_by_position(self, KEY_AXIS);
    }
    if (self->op == LW_OP_VAR || self->op == LW_OP_STD)
        self->keywords |= 1U << KEY_CORRECTION | 1U << KEY_DDOF;
    if (self->op == LW_OP_CLIP) {
        self->required = 1;
        allow_by_position(self, KEY_MIN);
        allow_by_position(self, KEY_MAX);
    }
    if (self->op == LW_OP_COPY || self->op == LW_OP_ASTYPE)
        self->keywords |= 1U << KEY_ORDER;
    if (self->op == LW_OP_ASTYPE) {
        self->keywords |= 1U << KEY_COPY | 1U << KEY_DEVICE;
        allow_by_position(self, KEY_DTYPE);
    }
}

static PyObject *parameters_of(const operator_object *self) {
    PyObject *by_position = PyList_New(0);
    PyObject *by_name = PyList_New(0);
    bool ok = by_position && by_name;
    unsigned rest = self->keywords;
    for (int i = 0; ok && i < self->optional_count; i++) {
        ok = PyList_Append(by_position, keyword_names[self->optional[i]]) == 0;
        rest &= ~(1U << self->optional[i]);
    }
    for (; ok && rest; rest &= rest - 1)
        ok = PyList_Append(by_name, keyword_names[__builtin_ctz(rest)]) == 0;
    PyObject *parameters = ok ? Py_BuildValue("iOO", self->required, by_position, by_name) : NULL;
    Py_XDECREF(by_position);
    Py_XDECREF(by_name);
    return parameters;
}

static PyObject *describe(PyObject *object, PyObject *unused) {
    (void)unused;
    const operator_object *self = (operator_object *)object;
    const lw_op_info *info = &self->info;
    return Py_BuildValue("ssiiiIN", info->name, info->summary, info->arity, info->is_reduction,
                         info->has_nan_mode, info->types, parameters_of(self));
}

static PyObject *operator_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    int op = 0;
    lw_op_info info;
    if (!PyArg_ParseTuple(args, "i", &op) || !succeeded(lw_op_describe((lw_op)op, &info)))
        return NULL;
    operator_object *self = (operator_object *)callable_new(type, operator_invoke);
    if (self) {
        self->op = (lw_op)op;
        self->info = info;
        choose_parameters(self);
    }
    return (PyObject *)self;
}

static void operator_dealloc(PyObject *object) {
    for (int i = 0; i < FORM_COUNT; i++)
        Py_CLEAR(((operator_object *)object)->programs[i]);
    callable_type.tp_dealloc(object);
}

static PyMethodDef operator_methods[] = {{"_describe", describe, METH_NOARGS, NULL}, {0}};

PyTypeObject operator_type = {
    .ob_base = {.ob_base = {.ob_refcnt = 1}},
    .tp_name = "lanewise.Operator",
    .tp_basicsize = sizeof(operator_object),
    .tp_base = &callable_type,
    .tp_new = operator_new,
    .tp_dealloc = operator_dealloc,
    .tp_methods = operator_methods,
};
