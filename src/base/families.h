// The table of targets: what each family of devices has, and every number that is tuned for it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { BACKEND_HIP, BACKEND_CUDA, BACKEND_CPU, BACKEND_COUNT } backend_kind;

// When a transpose is worth a tile. Side a is the outputs' contiguous axis, and b an input's.
typedef struct {
    int64_t face; // the fewest elements in a times b
    // A side pays from `shortest` on in a large job. It must be longer by `more` in a job of one
    // element for each lane that runs at once, by half of that in a job of two, and so on.
    struct {
        int64_t shortest, more;
    } a, b;
} tile_threshold;

// A "load" here is a job's size in elements for each lane that the device runs at once.
typedef struct {
    unsigned vector_bytes;   // of the widest operand, in one access
    unsigned vector_width;   // in elements, where it is the same for every type; otherwise zero
    unsigned block_lanes;    // in a usual block
    unsigned largest_block;  // lanes
    unsigned lanes_per_unit; // that run at once
    unsigned small_width;    // elements count as small where a vector has more of them than this
    unsigned cached_bytes;   // that an element of a job takes in the cache, over all its operands
    // Past this cost for eight copies of the maths, more copies slow the compiler down and no
    // longer speed the kernel up.
    unsigned most_unrolled_cost;
    unsigned elements_per_thread; // on the CPU: about what it takes to repay starting one
    // A job that moves more than this percentage of the last cache uses non-temporal accesses. With
    // zero, the code has none.
    unsigned streams_past;
    bool optimizes_fully; // whether hipRTC takes half as long again, at -O2

    struct {
        unsigned instructions_per_byte; // that could run in the time that a byte takes to move
        unsigned copy_cost;             // in instructions, to bring an entry into shared memory
        unsigned fewest;                // elements; below this, the wait for even a small one shows
        unsigned small_passes;          // vectors that a lane looks up at once in an 8-bit table
        unsigned large_passes;          // and in a 16-bit one
    } table;

    // Rows that are not whole vectors waste lanes at each end. Where a wide access must be aligned,
    // most of them are read an element at a time, and one operand at a time.
    struct {
        unsigned shortest, least_load; // `shortest` is in vectors
    } ragged_rows;

    struct {
        unsigned short_axis;           // along an input: below this, runs may follow that axis
        unsigned eighths_filled[2];    // of such a run, within the cache and past it
        unsigned long_axis;            // in vectors: from here, a last short run wastes little
        unsigned line_runs, many_runs; // so many runs are rounded to start on cache lines
    } strided;

    struct {
        unsigned passes;           // vectors that a lane takes from a large job's tile
        unsigned always_pays;      // a side of this length
        unsigned vector_load;      // vectors gain a job nothing up to this load
        tile_threshold from[2][2]; // by [some input lies along a][elements are small and ragged]
        // A tile of single elements, for large elements and then for small ones:
        unsigned half_load[2];  // up to this load, lanes take half as many elements as they can
        unsigned uncached_b[2]; // the longest side b in a job past the cache
    } tile;

    // Kernels with levels: see arguments/sweep_arguments.h.
    struct {
        unsigned lane_elements;      // the most that a lane takes from a chunk
        unsigned held_bytes[2];      // of registers for what it keeps of them, usual and heavy
        unsigned least_held;         // vectors: with room for fewer, a kernel is heavy
        unsigned heavy_lanes;        // the most in a block of such a kernel
        unsigned most_unrolled_cost; // of the maths for all of them
        unsigned most_recomputed;    // instructions: a costlier value is kept for later stages
        bool reads_once;             // for a row's maximum and its sum of exponentials
        unsigned narrowest_team, widest_team;
        unsigned better_fit; // a narrower team must need only this percentage of the lanes
        unsigned far_stride; // in elements: from here, lanes go across rows and not along them
        unsigned crossed_columns, crossed_rows; // up to the first, a lane takes several such rows
        unsigned gathered_each;   // partial results that a lane gathers for each chunk of its piece
        unsigned block_lanes;     // in a usual block
        unsigned group_lanes;     // in one with groups, whose idle teams cost as much as busy ones
        unsigned column_lanes;    // along the row, in one that keeps sums per column
        unsigned merged_lanes;    // and in all
        unsigned resident_lanes;  // that a unit is sure to run at once
        unsigned block_elements;  // that a block takes at least, where starting one is costly
        unsigned shared_overhead; // bytes that a block needs beside its stash; zero for no stash
        unsigned least_stashed;   // percentage of a row
        unsigned split_below[2];  // rows for each unit, by whether a split row is read again
        unsigned longest_sum;     // of rows, in one lane's register: its error grows with this
        unsigned finish_columns, narrowest_finish; // in a block that combines partial results
        unsigned
            finish_each; // partial results for a lane, past which such a block is narrower still
        unsigned finish_blocks; // the most of those, for each unit
    } sweep;
} tuning;

// What a family's instructions can do. Generated source has a macro of each name that holds. A
// "row" is 16 neighbouring lanes of an AMD wave.
#define FEATURES(X)                                                                                \
    X(CONVERTS_BF16)                                                                               \
    X(CONVERTS_OCP_F8)                                                                             \
    X(CONVERTS_FNUZ_F8)                                                                            \
    X(CONVERTS_F4_PAIRS)                                                                           \
    X(CONVERTS_F4_EIGHTS)                                                                          \
    X(MAXIMUM_KEEPS_NAN)                                                                           \
    X(PAIRS_F32)          /* one instruction adds or multiplies two */                             \
    X(ACCESSES_UNALIGNED) /* a wide access at any alignment */                                     \
    X(MOVES_WITHIN_ROWS)  /* DPP */                                                                \
    X(BROADCASTS_ROWS)    /* DPP's row_bcast and row_newbcast */                                   \
    X(PERMUTES_ROWS)      /* v_permlanex16 */                                                      \
    X(SWAPS_ROWS)         /* v_permlane16_swap and v_permlane32_swap */

#define FEATURE_PLACE(name) name##_PLACE,
#define FEATURE_BIT(name) name = 1 << name##_PLACE,
enum { FEATURES(FEATURE_PLACE) };
enum { FEATURES(FEATURE_BIT) };
#undef FEATURE_PLACE
#undef FEATURE_BIT

typedef struct {
    backend_kind backend;
    unsigned first;        // the family's lowest target: 0x942 for gfx942, and 0x90 for sm_90
    unsigned wave;         // lanes that run in step
    unsigned shared_bytes; // the most shared memory that one block may use
    int64_t cache_bytes;   // of the last-level cache, in a large device
    unsigned features;
    const tuning *tuning;
} target_family;

// A target is of the last family that starts at or below its number.
const target_family *family_of(backend_kind backend, unsigned number);
