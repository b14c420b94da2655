// What the host tells a kernel about its operands' shape. Both sides compile this text.

// For item < 2^31: item / extent == (the high half of item * multiplier, plus item) >> shift.
typedef struct {
    unsigned extent, multiplier, shift;
} axis_divisor;

// `vectors` whole vectors start at element `head`. The elements before and after them are `edges`.
typedef struct {
    unsigned head, vectors, edges, blocks;
    const void *table; // the table variant's results, or null if the launch must compute them
} dense_shape;

// How a phase of the tile variant deals runs of elements to lanes. Its fast axis is the one along
// which its operands are contiguous.
typedef struct {
    unsigned fast_bits; // log2 of the number of runs that lie side by side on the fast axis
    unsigned wide;      // whether a run goes along the fast axis, or else across it
} tile_phase;

// A tile that is taken singly has at most this side, and in shared memory this many elements to a
// line, which spreads a read across the lines over the banks.
enum { SINGLE_SIDE = 32, SINGLE_LINE = 33 };

enum { WALK_RANK = 8 };

// A work item's number is split over `rank` axes, at least two, fastest first. What a and b stand
// for is said by each kernel.
typedef struct {
    unsigned items, a_extent;
    unsigned singly; // whether lanes take elements one at a time, and not as vectors
    unsigned char rank;
    unsigned char run_axis, short_count, extra_count; // for the strided variant
} walk_shape;

typedef struct {
    unsigned b_extent, a_size, b_size, pitch;
    tile_phase in, out;
} tile_shape;
