// Tensors as lists of numbers, and launches on guarded copies of them in any layout.
#pragma once

#include "conformance/views.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

typedef struct {
    int rank;
    int64_t extents[VIEW_RANK];
} shape;

#define SHAPE(...) ((shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define ONE_VALUE ((shape){0})

// The values are in C order, and last until the test ends or arrays_forget() is called. A type that
// lies two to a byte has its bytes here.
typedef struct {
    jit_dtype dtype;
    shape shape;
    int64_t count;
    long double *at;
} array;

array array_filled(jit_dtype dtype, shape s, long double value);
array array_from(jit_dtype dtype, shape s, const long double *values, size_t count);
// Floats from -2 to 2 that the type holds, or integers from 0 to 99.
array array_random(jit_dtype dtype, shape s, uint64_t *seed);
// Rows `first` and on, of an array whose first axis counts them. It shares their values.
array array_rows(array a, int64_t first, int64_t count);
// a + distance*direction
array array_moved(array a, array direction, long double distance);
void arrays_forget(void);

#define LIST(...) (const long double[]){__VA_ARGS__}, COUNT_OF(((long double[]){__VA_ARGS__}))
#define ARRAY(dtype, s, ...) array_from(dtype, s, LIST(__VA_ARGS__))
#define ROW(dtype, ...) ARRAY(dtype, SHAPE(COUNT_OF(((long double[]){__VA_ARGS__}))), __VA_ARGS__)

enum { MOST_OPERANDS = 12 };

typedef enum {
    DENSE,
    SHIFTED,    // dense, but one element past an aligned address
    TRANSPOSED, // the first axis is the fastest
    SCATTERED,  // any order, gaps and directions
} placing;

typedef struct {
    array inputs[MOST_OPERANDS]; // they end at the first that has no type
    array
        outputs[MOST_OPERANDS]; // what they hold beforehand; by default jit_outputs_for shapes them
    jit_scalar scalars[4];
    uint8_t over[MOST_OPERANDS]; // for each output: from 1, the input that it is written over
    placing placing;
    uint64_t seed;
    bool gives_scratch;
} request;

typedef struct {
    jit_status status;
    array at[MOST_OPERANDS];
} results;

// Checks that no byte has changed but the outputs' elements, and none at all after an error.
results try_launch(jit_kernel *kernel, request r);
// The kernel must be accepted, and the launch succeed.
results launch_text(const char *definition, request r);
#define LAUNCH(definition, ...) launch_text(definition, (request){.inputs = {__VA_ARGS__}})

// The tolerance is relative to the larger of 1 and the wanted value. NaN matches NaN.
void expect_array(const char *what, array got, array wanted, double tolerance);
#define EXPECT(got, tolerance, ...)                                                                \
    do {                                                                                           \
        array own_ = (got);                                                                        \
        expect_array(formatted("line %d", __LINE__), own_,                                         \
                     ARRAY(JIT_F64, own_.shape, __VA_ARGS__), tolerance);                          \
    } while (0)
void expect_shape(array got, jit_dtype dtype, shape wanted);

// Makes the CPU the device, and has it cut and deal rows as a small GPU with this wave would. It
// must come before any kernel is defined.
void pretend_wave(unsigned lanes);

// Runs the function on the device that HIPJIT_DEVICE names, and on the CPU in waves.
#define TEST_WITH_WAVES(suite, name)                                                               \
    Test(suite, name) {                                                                            \
        name(0);                                                                                   \
    }                                                                                              \
    Test(suite, name##_in_waves_of_32) {                                                           \
        pretend_wave(32);                                                                          \
        name(32);                                                                                  \
    }                                                                                              \
    Test(suite, name##_in_waves_of_64) {                                                           \
        pretend_wave(64);                                                                          \
        name(64);                                                                                  \
    }
