// The arguments of the variants that walk any number of axes, after the pointers and scalars. Host
// and kernel both compile this text. The last member of each part has a record for each of the
// kernel's `n` operands. Steps are in bytes, and the host cuts a launch up until no offset passes
// 31 bits.

// For item < 2^31: item / extent == (the high half of item * multiplier, plus item) >> shift.
typedef struct {
    unsigned extent, multiplier, shift;
} axis_divisor;

enum { WALK_RANK = 8, INNER_RANK = 2, OUTER_RANK = WALK_RANK - INNER_RANK };

// A work item's number is split over `rank` axes, at least two, fastest first. Each cache line of
// arguments adds to the time of a short kernel, so the axes that few launches have are kept apart.
#define WALK_ARGUMENTS(n)                                                                          \
    struct {                                                                                       \
        unsigned items;                                                                            \
        unsigned length;     /* elements in a row; or, if strided, how many runs are long ones */  \
        unsigned by_element; /* whether a lane takes one element, and not a vector */              \
        unsigned char rank;                                                                        \
        unsigned char run_axis, short_count, extra_count; /* for the strided variant */            \
        axis_divisor divisors[INNER_RANK];                                                         \
        struct {                                                                                   \
            int element_step; /* between the elements of a lane's vector */                        \
            int steps[INNER_RANK];                                                                 \
        } operands[n];                                                                             \
    }

#define OUTER_ARGUMENTS(n)                                                                         \
    struct {                                                                                       \
        axis_divisor divisors[OUTER_RANK];                                                         \
        int operands[n][OUTER_RANK];                                                               \
    }
