// Kernels on a few values of any type, on the default context's device.
#pragma once

#include "oracle/formats.h"

// A long double holds every value of every type. An integer that is out of range wraps.
uint64_t code_of(jit_dtype type, long double value);
long double value_of(jit_dtype type, uint64_t code);
// Equal with the same sign, or both NaN.
bool is_same(long double a, long double b);

// A bare expression, or with JIT_NO_DTYPE a definition. It must be accepted.
jit_kernel *kernel_of(const char *text, jit_dtype type);
// Both arrays hold `count` values of their first operand, then of the second, and so on.
void run_values(jit_kernel *kernel, const long double *inputs, long double *outputs, size_t count,
                const jit_scalar *scalars);

typedef struct {
    const char *text;
    jit_dtype type;
    long double given[6]; // the inputs, then the scalars
    long double expected[4];
    double ulps; // zero asks for the very value, once it is rounded to the output's type
} kernel_case;

// Each runs on enough copies of its inputs to reach both the vectors and the tail.
void check_cases(const kernel_case *cases, size_t count);
#define CHECK_CASES(...)                                                                           \
    static const kernel_case cases[] = {__VA_ARGS__};                                              \
    check_cases(cases, COUNT_OF(cases))
