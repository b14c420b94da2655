#define IS_CPU 0
#define DEVICE static inline __attribute__((device, always_inline))
#define OUT_OF_LINE static __attribute__((device, noinline))
#define UNROLLED _Pragma("unroll")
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
