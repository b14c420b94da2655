// What the benchmarks share.
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

// Ends the benchmark with the library's last error, unless the condition holds.
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #condition, jit_last_error());  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Sorts the samples. The fraction 0.5 gives the median.
static inline double quantile(double *samples, size_t count, double fraction) {
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[MIN((size_t)(fraction * (double)count), count - 1)];
}
