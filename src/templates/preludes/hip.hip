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
#define END_OF_LOADS()
#define EACH_IN_TURN(i, count)                                                                     \
    UNROLLED                                                                                       \
    for (u32 i = 0; i < (count); i++)
// Values left undefined on some paths can crash the structuriser of LLVM 19.
#define DECLARE_LANES(type, name, lanes) type name[1] = {}
#define ARRAY_IN_LANE
#define OWN(state, lane) (state)
// Each lane offers its own value, and swap_u32() brings it the other's.
#define OTHER_LANE(state, lane, flip) (state)
// Every lane has the same `end`. Unless told, LLVM compares a byte of it in the vector unit.
#define EACH_FLIP(flip, first, end)                                                                \
    UNROLLED                                                                                       \
    for (u32 flip = first; flip < WAVE; flip *= 2)                                                 \
        if (flip < (u32)__builtin_amdgcn_readfirstlane(end))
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
// Zeros would be set again at each branch around a load. This is defined, and takes no instruction.
#define LEAVE_UNSET(v)                                                                             \
    typedef u32 unset_words __attribute__((ext_vector_type((sizeof v + 3) / 4)));                  \
    unset_words unset;                                                                             \
    if (sizeof v >= 8 && sizeof v <= 32) {                                                         \
        asm volatile("" : "=v"(unset));                                                            \
        __builtin_memcpy(&v, &unset, sizeof v);                                                    \
    }
#ifdef ACCESSES_UNALIGNED
#define CAN_ACCESS(vector, address) 1
#define COPY_VECTOR(vector, to, from) __builtin_memcpy(to, from, sizeof(vector))
#else
#define CAN_ACCESS(vector, address) ((u64)(address) % sizeof(vector) == 0)
#define COPY_VECTOR(vector, to, from) *(vector *)(to) = *(const vector *)(from)
#endif
// LLVM would merge a non-temporal access with a plain one in the other branch, and drop the mark.
// These barriers prevent that, and are no instructions.
#define STREAMED(vector, access)                                                                   \
    typedef vector##_lanes __attribute__((aligned(sizeof(GET((vector){}, 0))))) loose;             \
    __builtin_amdgcn_wave_barrier();                                                               \
    access;                                                                                        \
    __builtin_amdgcn_wave_barrier()
#define STREAM_IN(vector, v, from)                                                                 \
    STREAMED(vector, v.at = __builtin_nontemporal_load((loose *)from))
#define STREAM_OUT(vector, to, v) STREAMED(vector, __builtin_nontemporal_store(v.at, (loose *)to))

DEVICE void barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

DEVICE char *stepped(char *from, i32 count, i32 step) {
    return from + (i64)count * step;
}

// These rely on the lanes that differ in lower bits agreeing already, so that any lane of the other
// half serves. Moves within the vector unit are far quicker than a trip through the crossbar.
//
// Across 16 or 32 lanes, some families bring each lane the lower half's value and the upper's.
DEVICE u32 either_half(u32 value, u32 flip, int upper) {
#if defined(SWAPS_ROWS) && __has_builtin(__builtin_amdgcn_permlane32_swap)
#define GIVES_BOTH_HALVES(flip) ((flip) >= 16)
    return flip == 16 ? __builtin_amdgcn_permlane16_swap(value, value, false, false)[upper]
                      : __builtin_amdgcn_permlane32_swap(value, value, false, false)[upper];
#elif defined(MOVES_WITHIN_ROWS)
#define GIVES_BOTH_HALVES(flip) ((flip) == 32)
    return __builtin_amdgcn_readlane(value, 32 * upper);
#else
#define GIVES_BOTH_HALVES(flip) 0
    return value;
#endif
}

DEVICE u32 keep_u32(u32 value, u32 flip) {
    return GIVES_BOTH_HALVES(flip) ? either_half(value, flip, 0) : value;
}

DEVICE u32 swap_u32(u32 value, u32 flip) {
    enum { FLIP_1 = 0xB1, FLIP_2 = 0x4E, MIRROR_8 = 0x141, MIRROR_16 = 0x140, SWIZZLE_16 = 0x401F };
    enum { FROM_NEXT_LANE = 0x130, FROM_ROWS_END = 0x15F, FROM_LAST_ROW = 0x142, ODD_ROWS = 10 };
    if (GIVES_BOTH_HALVES(flip))
        return either_half(value, flip, 1);
#ifdef MOVES_WITHIN_ROWS
    if (flip == 1)
        return __builtin_amdgcn_mov_dpp(value, FLIP_1, 15, 15, true);
    if (flip == 2)
        return __builtin_amdgcn_mov_dpp(value, FLIP_2, 15, 15, true);
    if (flip == 4)
        return __builtin_amdgcn_mov_dpp(value, MIRROR_8, 15, 15, true);
    if (flip == 8)
        return __builtin_amdgcn_mov_dpp(value, MIRROR_16, 15, 15, true);
#if defined(PERMUTES_ROWS)
    return __builtin_amdgcn_permlanex16(value, value, 0, 0, false, true);
#elif defined(BROADCASTS_ROWS)
    u32 next = __builtin_amdgcn_mov_dpp(value, FROM_NEXT_LANE, 15, 15, true);
    u32 next_row = __builtin_amdgcn_mov_dpp(next, FROM_ROWS_END, 15, 15, true);
    return __builtin_amdgcn_update_dpp(next_row, value, FROM_LAST_ROW, ODD_ROWS, 15, false);
#else
    return __builtin_amdgcn_ds_swizzle(value, SWIZZLE_16);
#endif
#else
    return __builtin_amdgcn_ds_bpermute((__builtin_amdgcn_workitem_id_x() ^ flip) * 4, value);
#endif
}

// Bytes 0 to 3 are the first word's, and 4 to 7 the second's.
DEVICE u32 pick_bytes(u32 first, u32 second, u32 a, u32 b, u32 c, u32 d) {
    return __builtin_amdgcn_perm(second, first, a | b << 8 | c << 16 | d << 24);
}

DEVICE u32 shift_in_sign(u32 word, f32 value) {
    return __builtin_amdgcn_alignbit(word, __builtin_bit_cast(u32, value), 31);
}

DEVICE u64 high_product(u64 a, u64 b) {
    return (unsigned __int128)a * b >> 64;
}
