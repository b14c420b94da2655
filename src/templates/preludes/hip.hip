#define IS_CPU 0
#define DEVICE static inline __attribute__((device, always_inline))
#define OUT_OF_LINE static __attribute__((device, noinline))
#define UNROLLED _Pragma("unroll")
#define ALWAYS_UNROLLED UNROLLED
#define ROLLED _Pragma("nounroll")
#define KERNEL(lanes) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, lanes)))
#define GATHERING_KERNEL(lanes, long_gathers) KERNEL(lanes)
#define PARAMETERS(type) const type arguments
// The parameter is a private copy. LLVM does away with it, and loads all of it at the start, unless
// it has hundreds of uses: then it stays, in scratch. So a long one is read in place.
#define ARGUMENTS                                                                                  \
    (sizeof arguments < 512 ? &arguments                                                           \
                            : (decltype(&arguments))__builtin_amdgcn_kernarg_segment_ptr())
#define BLOCK_INDEX __builtin_amdgcn_workgroup_id_x()
#define EACH_LANE(lane, lanes)                                                                     \
    for (u32 lane = __builtin_amdgcn_workitem_id_x(), once = 1; once; once = 0)
#define AWAIT_EARLIER_KERNEL()
#define ADMIT_NEXT_KERNEL()
#define EACH_IN_TURN(i, count)                                                                     \
    UNROLLED                                                                                       \
    for (u32 i = 0; i < (count); i++)
#define IN_FOURS _Pragma("unroll 4")
// Values left undefined on some paths can crash the structuriser of LLVM 19.
#define DECLARE_LANES(type, name, lanes) type name[1] = {}
#define OWN(state, lane) (state)
// Each lane offers its own value, and swap_u32() brings it the other's.
#define OTHER_LANE(state, lane, flip) (state)
#define EACH_FLIP(flip, first, end)                                                                \
    UNROLLED                                                                                       \
    for (u32 flip = first; flip < WAVE; flip *= 2)                                                 \
        if (flip < (end))
#define GLOBAL_ADDRESS(address) ((char *)(__attribute__((address_space(1))) char *)(address))
#define READ_GLOBAL(type, address) (*(const type *)GLOBAL_ADDRESS(address))
#define DECLARE_SHARED(name) extern __attribute__((shared, aligned(16))) char name[]

#define VECTOR(name, type, width)                                                                  \
    typedef type name##_lanes __attribute__((ext_vector_type(width)));                             \
    typedef struct {                                                                               \
        name##_lanes at;                                                                           \
    } name
#define GET(v, i) (v).at[i]
#define SET(v, i, value) (v).at[i] = (value)
// Global memory takes a wide access at any alignment.
#define CAN_ACCESS(vector, address) 1
#define COPY_VECTOR(vector, to, from) __builtin_memcpy(to, from, sizeof(vector))

DEVICE void barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE char *stepped(char *from, i32 count, i32 step) {
    return from + (i64)count * step;
}

// Once the lanes that differ in the lower bits agree, a mirror brings what a flip would. So the
// first four steps are DPP moves, which are far quicker than a trip through the crossbar.
DEVICE u32 swap_u32(u32 value, u32 flip) {
    enum { FLIP_1 = 0xB1, FLIP_2 = 0x4E, MIRROR_8 = 0x141, MIRROR_16 = 0x140, SWIZZLE_16 = 0x401F };
    if (flip == 1)
        return __builtin_amdgcn_mov_dpp(value, FLIP_1, 15, 15, true);
    if (flip == 2)
        return __builtin_amdgcn_mov_dpp(value, FLIP_2, 15, 15, true);
    if (flip == 4)
        return __builtin_amdgcn_mov_dpp(value, MIRROR_8, 15, 15, true);
    if (flip == 8)
        return __builtin_amdgcn_mov_dpp(value, MIRROR_16, 15, 15, true);
    if (flip == 16)
        return __builtin_amdgcn_ds_swizzle(value, SWIZZLE_16);
    return __builtin_amdgcn_ds_bpermute((__builtin_amdgcn_workitem_id_x() ^ 32) * 4, value);
}

DEVICE u64 high_product(u64 a, u64 b) {
    return (unsigned __int128)a * b >> 64;
}
