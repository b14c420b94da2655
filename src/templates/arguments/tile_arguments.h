// The tile variant's arguments, after those of the walk. Host and kernel both compile this text.
// The outputs are contiguous along axis a, and some inputs along axis b. The walk's `length` and
// `element_step` are those along a.

// In a tile of single elements, each lane takes at most LANE_ELEMENTS.
enum { LANE_ELEMENTS = 8, LINE_SHIFT = 20 };

// How lanes are dealt to the tile's lines along one axis.
typedef struct {
    unsigned vector_bits; // with vectors: log2 of how many a line has
    unsigned multiplier;  // with single elements: a lane's line is lane * multiplier >> LINE_SHIFT
    unsigned lines;       // and the block's lanes cover this many whole lines
} tile_lines;

#define TILE_ARGUMENTS(n)                                                                          \
    struct __attribute__((aligned(8))) { /* as the walk before it is, for its pointers */          \
        unsigned b_length, a_size, b_size;                                                         \
        unsigned pitch;   /* in elements, between the tile's lines in shared memory */             \
        unsigned b_first; /* whether neighbouring blocks differ in b */                            \
        tile_lines along_a, along_b;                                                               \
        struct {                                                                                   \
            int b_step;                                                                            \
            int is_across; /* whether it is read along b, into shared memory */                    \
            int staged_at; /* where it is kept there, in bytes */                                  \
        } operands[n];                                                                             \
    }
