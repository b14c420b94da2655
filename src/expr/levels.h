// A job has the shape [..., n]: rows of n columns. A value's level says what it varies with.
#pragma once

#include "base/common.h"

// Those after LEVEL_ELEMENT are groups of neighbours in a row, each twice as long as the last.
typedef uint8_t level;
enum { LEVEL_CONSTANT, LEVEL_TENSOR, LEVEL_COLUMN, LEVEL_ROW, LEVEL_ELEMENT };
enum { MAX_GROUP_BITS = 10 };

static inline level level_of_groups(unsigned bits) {
    return (level)(LEVEL_ELEMENT + bits);
}

// log2 of the columns that share one value, where it varies with them.
static inline unsigned level_group_bits(level l) {
    return l > LEVEL_ELEMENT ? l - LEVEL_ELEMENT : 0;
}

static inline bool level_has_rows(level l) {
    return l >= LEVEL_ROW;
}

static inline bool level_has_columns(level l) {
    return l == LEVEL_COLUMN || l >= LEVEL_ELEMENT;
}

// The coarsest level that covers both.
static inline level level_join(level a, level b) {
    level low = a < b ? a : b, high = a < b ? b : a;
    if (low == LEVEL_COLUMN && high != LEVEL_COLUMN)
        return LEVEL_ELEMENT;
    return low >= LEVEL_ELEMENT ? low : high;
}

static inline bool level_covers(level fine, level coarse) {
    return level_join(fine, coarse) == fine;
}

// Such as "per row" or "per 128".
typedef struct {
    char text[16];
} level_name;

level_name level_name_of(level l);
