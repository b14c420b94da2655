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

// How a phase of the tile variant deals elements to lanes. Its fast axis is the one along which its
// operands are contiguous.
typedef struct {
    unsigned fast_bits; // log2 of the tile's side on the fast axis
    unsigned wide;      // whether that is counted in whole, aligned vectors, or else in elements
} tile_phase;

// A tile that is taken singly has at most this many elements for each lane.
enum { SINGLE_TURNS = 8 };

enum { WALK_RANK = 8 };

// A work item's number is split over `rank` axes, at least two, fastest first. What a and b stand
// for is said by each kernel.
typedef struct {
    unsigned items, a_extent;
    unsigned singly; // whether lanes take elements one at a time, and not as vectors
    unsigned char rank;
    unsigned char run_axis, short_count; // for the strided variant
    union {
        unsigned char extra_count;
        unsigned char b_first; // for the tile variant: whether neighbouring blocks differ in b
    };
} walk_shape;

typedef struct {
    unsigned b_extent, a_size, b_size, pitch;
    tile_phase in, out;
} tile_shape;
