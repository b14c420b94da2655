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

// How a phase of the tile variant deals elements to lanes. Its lines run along the axis on which
// its operands are contiguous. Of each pair, the first is for runs and the second for single
// elements.
typedef struct {
    union {
        unsigned fast_bits;  // log2 of a line's length
        unsigned multiplier; // a lane's line is lane * multiplier >> SEAT_SHIFT
    };
    union {
        unsigned wide;  // whether that length is in whole, aligned vectors, or else in elements
        unsigned lines; // how many whole ones the block's lanes cover
    };
} tile_phase;

// A tile that is taken singly has at most this many elements for each lane.
enum { SINGLE_TURNS = 8, SEAT_SHIFT = 20 };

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
