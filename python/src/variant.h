/* One trace of a fused function: the calls that it serves, and how to run them. */
#ifndef LANEWISE_PYTHON_VARIANT_H
#define LANEWISE_PYTHON_VARIANT_H

#include "core.h"

enum { MAX_LEAVES = 256 };

extern PyTypeObject variant_type;

/* Whether the trace is right for this call. If so, `leaves` gets its run-time values. */
bool variant_accepts(PyObject *variant, const arguments *given, PyObject **leaves);
PyObject *variant_run(PyObject *variant, PyObject *const *leaves, action what);

#endif
