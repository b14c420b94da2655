// What the host tells a kernel about its operands' shape. Both sides compile this text.

// For item < 2^31: item / extent == (the high half of item * multiplier, plus item) >> shift.
typedef struct {
    unsigned extent, multiplier, shift, unused;
} axis_divisor;

// `vectors` whole vectors start at element `head`. The elements before and after them are `edges`.
typedef struct {
    unsigned head, vectors, edges, blocks;
    const void *table; // the table variant's results, or null if the launch must compute them
} dense_shape;

// How a phase of the tile variant deals runs of elements to lanes.
typedef struct {
    unsigned fast_bits; // log2 of the number of runs that lie side by side on the faster axis
    unsigned along_a;   // whether a run goes along axis a, or else b
} tile_phase;

enum { WALK_RANK = 8 };

// A work item's number is split over `axes`, fastest first. Two of them, a and b, matter to the
// variant: see each kernel.
typedef struct {
    unsigned items, rank, a_axis, b_axis, a_extent, b_extent;
    unsigned long_runs, long_count, short_count; // strided
    unsigned tile_a, tile_b, pitch;              // tile
    tile_phase in, out;                          // tile
    axis_divisor axes[WALK_RANK];
} walk_shape;
