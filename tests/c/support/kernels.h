/* Building IR kernels with well-defined results, and running them against the interpreter. */
#ifndef LW_TESTS_KERNELS_H
#define LW_TESTS_KERNELS_H

#include "support/testing.h"

#include "cpu/backend.h"
#include "ir/build.h"

/* A pure primitive at one choice of types. A select's first argument is the result's mask. */
typedef struct Signature {
    IrPrimitive primitive;
    IrType result, argument;
} Signature;

enum { MAX_SIGNATURES = 256 };

/* All that the IR's checker accepts. Returns how many. */
int list_signatures(Signature signatures[MAX_SIGNATURES]);
IrType argument_type(Signature signature, int place);
/* The primitive, with whatever keeps open values and NaN payloads out of its result. A lookup's
 * table has 2^`table_bits` entries, up to 2^8. */
IrValue apply_signature(Signature signature, const IrValue arguments[3], int table_bits);

/* Mostly the values at which instructions differ: zeros, ends of ranges, ties, NaN. */
uint64_t interesting_bits(Random *random, IrType type);

/* A mask is loaded from and stored as an integer of its width. */
IrValue load_from_new_port(IrBuilder *builder, IrSection section, IrType type);
void store_to_new_port(IrSection section, IrValue value);

/* Skips the test, visibly, unless the CPU has the instruction set that `state` points to. */
Isa isa_under_test(void **state);
extern Isa avx2, avx512, neon;
#define ON_ISA(test, isa) ((struct CMUnitTest){#test " (" #isa ")", test, NULL, NULL, &(isa)})
#if defined(__aarch64__)
#define FOR_EACH_ISA(test) ON_ISA(test, neon)
#else
#define FOR_EACH_ISA(test) ON_ISA(test, avx2), ON_ISA(test, avx512)
#endif

typedef struct Comparison {
    Arena arena;
    IrBuilder *builder;
    const IrKernel *ir;
    CpuKernel jit, interpreter;
} Comparison;

/* Build the kernel with `builder` between the first two. A streaming one also prefetches. */
void comparison_begin(Comparison *comparison);
void comparison_compile(Comparison *comparison, Isa isa, bool streaming);
/* Runs both back ends on operands with random contents, alignments and row strides, next to
 * unmapped pages. Fails, printing the kernel, unless every byte is the same, NaN payloads aside. */
void comparison_run(const Comparison *comparison, Random *random, int64_t lanes, int64_t rows);
void comparison_end(Comparison *comparison);

#endif
