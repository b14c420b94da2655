// Exact values and slopes of the catalogue's float ops, and the rules that each is held to.
#pragma once

#include "oracle/formats.h"

enum { MAX_INPUTS = 4 };

// How f32 and f64 results are judged. Narrower ones are always within 1 ULP at the input itself.
typedef struct {
    double ulps;       // for the value; a gradient always has at least 4
    double f64_ulps;   // a vendor's documented bound, where that is more
    double absolute;   // and one for large inputs in f64, on a GPU
    bool at_the_input; // the value gets no help from neighbouring inputs
    bool has_limits;   // the value and the slope at infinity are their limits
    bool any_zero;     // either sign will do
    bool moderate;     // a product of ops, tested where neither factor leaves the normal range
    // In types this wide or wider, a value or slope past the compute type's range makes the
    // gradient infinite, though a small dy would bring it back. docs/accuracy.md lists these
    // exceptions to the contract.
    int slope_overflows_from;
} rules;

typedef struct {
    long double value, slopes[MAX_INPUTS];
} exact_result;

typedef struct reference {
    const char *kernel;
    rules rules;
    size_t arity;
    void (*evaluate)(const long double *inputs, bool limits, exact_result *result);
} reference;

typedef enum {
#define REFERENCE(id, ...) REFERENCE_##id,
#include "accuracy/references.def"
#undef REFERENCE
    REFERENCE_COUNT
} reference_id;

extern const reference references[REFERENCE_COUNT];

// With enough bits to judge results in this format.
exact_result reference_at(const reference *r, const format *f, const long double *inputs);
