// One thread runs a whole block: each phase between barriers is a loop over the lanes. Loops over a
// vector are left to the vectoriser.
#define IS_CPU 1
#define DEVICE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define UNROLLED
#define ALWAYS_UNROLLED _Pragma("GCC unroll 16")
#define ROLLED
#define KERNEL(lanes) __attribute__((visibility("default")))
#define GATHERING_KERNEL(lanes, long_gathers) KERNEL(lanes)
#define PARAMETERS(type) const type *restrict arguments, u32 block_index, char *block_memory
#define ARGUMENTS arguments
#define BLOCK_INDEX block_index
#define EACH_LANE(lane, lanes) for (u32 lane = 0; lane < (lanes); lane++)
// A loop that a GPU unrolls, to keep arrays in registers. Here that would only slow the compiler.
#define EACH_IN_TURN(i, count) _Pragma("GCC unroll 1") for (u32 i = 0; i < (count); i++)
#define AWAIT_EARLIER_KERNEL()
#define ADMIT_NEXT_KERNEL()
#define END_OF_LOADS()
#define DECLARE_SHARED(name) char *name = block_memory

// What each lane keeps from one phase to the next is an array, with a struct for each.
#define DECLARE_LANES(type, name, lanes) type name[lanes]
#define ARRAY_IN_LANE __attribute__((aligned(64)))
#define OWN(state, lane) (&(state)[lane])
#define OTHER_LANE(state, lane, flip) OWN(state, (lane) ^ (flip))
#define EACH_FLIP(flip, first, end) for (u32 flip = first; flip < (end); flip *= 2)
#define GLOBAL_ADDRESS(address) ((char *)(address))
#define READ_GLOBAL(type, address) (*(const type *)(address))

// GCC's partial redundancy pass turns some chains of selects into branches that it cannot
// vectorise. Before GCC 12 this pragma resets other options, so the one that results depend on is
// repeated.
#pragma GCC optimize("no-tree-pre", "fp-contract=off")

#define VECTOR(name, type, width)                                                                  \
    typedef struct {                                                                               \
        type at[width];                                                                            \
    } name
#define GET(v, i) (v).at[i]
#define SET(v, i, value) (v).at[i] = (value)
#define CAN_ACCESS(vector, address) 1
#define COPY_VECTOR(vector, to, from) *(vector *)(to) = *(const vector *)(from)

DEVICE void barrier(void) {}

DEVICE char *stepped(char *from, i32 count, i32 step) {
    return from + (i64)count * step;
}

// OTHER_LANE has already found the other lane's value.
DEVICE u32 swap_u32(u32 value, u32 flip) {
    return value;
}

DEVICE u32 keep_u32(u32 value, u32 flip) {
    return value;
}

DEVICE u64 high_product(u64 a, u64 b) {
    return (unsigned __int128)a * b >> 64;
}
