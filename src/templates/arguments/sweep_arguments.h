// The arguments of the variants for kernels with levels, after the pointers and scalars. Host and
// kernel both compile this text. The last member of each part has a record for each of the kernel's
// `n` operands, and steps are in bytes.
//
// A team of neighbouring lanes sweeps along a row, a chunk at a time: `vectors` vectors for each of
// its lanes. A piece of a row is `piece_chunks` chunks. A reduction gives a partial result for each
// piece, and those are combined in order, so it is all one which team takes which piece.

// For item < 2^63: item / extent == (the high half of item * multiplier, plus item) >> shift.
typedef struct {
    unsigned long long extent, multiplier;
    unsigned shift;
} long_divisor;

enum { LEADING_RANK = 7 };

// What is left of a row for a lane that has none of it: far enough past its end for any vector.
enum { NONE_LEFT = -0x100000 };

// An output that is not per element may lie over an input that other blocks still read. Then it is
// written by a launch of its own.
enum { WRITES_FINE = 1, WRITES_COARSE = 2 };

#define SWEEP_ARGUMENTS(n)                                                                         \
    struct {                                                                                       \
        long long rows, columns;                                                                   \
        /* A lane's number is, from the lowest bits: its place in its team, its team's row, and    \
           its team's piece. When combining across rows, it is a column and a share of them. */    \
        unsigned char team_bits, row_bits, vectors, rank;                                          \
        unsigned char first_stage, last_stage, writes, stash_chunks;                               \
        unsigned lanes, piece_slots;                                                               \
        unsigned row_rounds; /* a block takes this many sets of rows, one after another */         \
        unsigned pieces, piece_chunks;                                                             \
        unsigned partials;  /* for each row: the pieces of the stages that reduce */               \
        unsigned gatherers; /* of a team's lanes, how many share the gathering of those */         \
        unsigned stash_at;  /* in shared memory, after the rows' partial results */                \
        unsigned transit_at, transit_step; /* there too, for each lane: see skewed.hip */          \
        unsigned merged_bits; /* of row_bits, for rows whose sums per column the block adds up */  \
        int rows_apart;       /* of a lane that has several: see crossed.hip */                    \
        unsigned column_partials, tensor_partials;                                                 \
        long_divisor piece_blocks; /* that share a set of rows */                                  \
        char *row_scratch;         /* null where a block has whole rows, and uses shared memory */ \
        char *column_scratch, *tensor_scratch;                                                     \
        char *results; /* of the reductions across rows, for later passes */                       \
        struct {                                                                                   \
            long long column_step, row_step; /* the rows' slowest axis, or a table's first */      \
        } operands[n];                                                                             \
    }

// What few launches read: the rows' faster axes, and the sizes of tables.
#define LEADING_ARGUMENTS(n)                                                                       \
    struct {                                                                                       \
        long long all_rows; /* a pass that takes only columns has one row */                       \
        long_divisor divisors[LEADING_RANK - 1];                                                   \
        struct {                                                                                   \
            long long steps[LEADING_RANK - 1], count;                                              \
        } operands[n];                                                                             \
    }
