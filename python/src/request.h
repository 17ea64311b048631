/* The parameters that each operator takes in Python, and reading a call's arguments by them. */
#ifndef LANEWISE_PYTHON_REQUEST_H
#define LANEWISE_PYTHON_REQUEST_H

#include "program.h"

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

typedef struct operator_signature {
    lw_op op;
    lw_op_info info;
    unsigned keywords;  /* a bit for each that it takes */
    int required;       /* leading arguments that have no keyword */
    int optional_count; /* keywords that may follow those by position */
    keyword optional[2];
} operator_signature;

/* All that an operator's expression depends on. */
typedef struct form {
    unsigned absent; /* a bit for each clip bound that is left out */
    operator_options options;
} form;

/* Its references are borrowed from the call, and NULL for what was not given. */
typedef struct request {
    PyObject *inputs[3];
    PyObject *keywords[KEY_COUNT];
    NPY_ORDER order;
    form form;
} request;

bool keywords_init(void);
/* Fills in the rest from `op` and `info`. */
void choose_parameters(operator_signature *self);
/* The count of required arguments, the names of the optional ones, and the other keywords. */
PyObject *parameters_of(const operator_signature *self);
bool parse_request(const operator_signature *self, const arguments *given, request *asked);

#endif
