#define IS_CPU 0
#define DEVICE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
#define ALWAYS_UNROLLED UNROLLED
#define ROLLED _Pragma("unroll 1")
#define KERNEL(lanes) extern "C" __global__ __launch_bounds__(lanes)
// Left to aim for full occupancy, the compiler saves registers by waiting for some of a gather's
// loads before it makes the rest. Short gathers do better so.
#define GATHERING_KERNEL(lanes, long_gathers)                                                      \
    extern "C" __global__ __launch_bounds__(lanes, long_gathers)
#if __CUDA_ARCH__ >= 700
#define PARAMETERS(type) const __grid_constant__ type arguments
#else
#define PARAMETERS(type) const type arguments
#endif
#define ARGUMENTS (&arguments)
#define BLOCK_INDEX blockIdx.x
#define EACH_LANE(lane, lanes) for (u32 lane = threadIdx.x, once = 1; once; once = 0)
#define EACH_IN_TURN(i, count)                                                                     \
    UNROLLED                                                                                       \
    for (u32 i = 0; i < (count); i++)
// Short of registers, ptxas waits for some loads before it makes the rest, unless they end here.
#define END_OF_LOADS() __syncwarp()
#define DECLARE_LANES(type, name, lanes) type name[1]
#define ARRAY_IN_LANE
#define OWN(state, lane) (state)
// Each lane offers its own value, and swap_u32() brings it the other's.
#define OTHER_LANE(state, lane, flip) (state)
#define EACH_FLIP(flip, first, end)                                                                \
    UNROLLED                                                                                       \
    for (u32 flip = first; flip < WAVE; flip *= 2)                                                 \
        if (flip < (end))
#define GLOBAL_ADDRESS(address) ((char *)(address))
#define READ_GLOBAL(type, address) __ldg((const type *)(address))
#define DECLARE_SHARED(name) extern __shared__ __align__(16) char name[]

#define ALIGNMENT(bytes) ((bytes) < 16 ? (bytes) : 16)

template <typename T, int width, bool packed = (sizeof(T) < 4 && sizeof(T) * width >= 4)>
struct __align__(ALIGNMENT(sizeof(T) * width)) lanes {
    T at[width];
    __device__ T get(u32 i) const {
        return at[i];
    }
    __device__ void set(u32 i, T value) {
        at[i] = value;
    }
};

// Small elements stay packed in words. Given an array of them, the compiler unpacks each load as
// soon as it is made, and so waits for one operand before it asks for the next.
template <typename T, int width>
struct __align__(ALIGNMENT(sizeof(T) * width)) lanes<T, width, true> {
    static const u32 bits = 8 * sizeof(T), mask = (1u << bits) - 1;
    u32 word[width * bits / 32] = {};
    __device__ T get(u32 i) const {
        return word[i * bits / 32] >> i * bits % 32;
    }
    __device__ void set(u32 i, T value) {
        u32 &w = word[i * bits / 32], shift = i * bits % 32;
        if (bits == 16 && shift) // so that two conversions to 16 bits become one instruction
            asm("mov.b32 %0, {%1, %2};" : "=r"(w) : "h"((u16)w), "h"((u16)value));
        else if (bits == 8)
            w = __byte_perm(w, value, (0x3210 & ~(15 << shift / 2)) | 4 << shift / 2);
        else
            w = (w & ~(mask << shift)) | (value & mask) << shift;
    }
};

#define VECTOR(name, type, width) typedef lanes<type, width> name
#define GET(v, i) (v).get(i)
#define SET(v, i, value) (v).set(i, value)
// A wide access must be aligned to its size.
#define CAN_ACCESS(vector, address) ((u64)(address) % alignof(vector) == 0)
#define COPY_VECTOR(vector, to, from) *(vector *)(to) = *(const vector *)(from)
#if STREAMED_BYTES
#define STREAMED(vector, piece, plain)                                                             \
    UNROLLED                                                                                       \
    for (u32 i = 0; i < sizeof(vector) / 16; i++)                                                  \
        piece;                                                                                     \
    if (sizeof(vector) < 16)                                                                       \
    plain
#define STREAM_IN(vector, v, from)                                                                 \
    STREAMED(vector, ((uint4 *)&v)[i] = __ldcs((const uint4 *)from + i),                           \
             COPY_VECTOR(vector, &v, from))
#define STREAM_OUT(vector, to, v)                                                                  \
    STREAMED(vector, __stcs((uint4 *)to + i, ((uint4 *)&v)[i]), COPY_VECTOR(vector, to, &v))
#endif

// Hopper can start a kernel while the one before it drains, so each waits here before it touches
// memory.
#if __CUDA_ARCH__ >= 900
#define AWAIT_EARLIER_KERNEL() asm volatile("griddepcontrol.wait;" ::: "memory")
// A kernel that says so lets the next one start, and run up to its wait, at once.
#define ADMIT_NEXT_KERNEL() asm volatile("griddepcontrol.launch_dependents;")
#else
#define AWAIT_EARLIER_KERNEL()
#define ADMIT_NEXT_KERNEL()
#endif

DEVICE void barrier(void) {
    __syncthreads();
}

// An address in global memory, in one instruction. Written as C it takes several: the compiler
// widens a count that it can tell is not negative, and splits `from` back into base and offset.
DEVICE char *stepped(char *from, i32 count, i32 step) {
    i64 offset;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(offset) : "r"(count), "r"(step));
    asm("" : "+l"(from));
    __builtin_assume(__isGlobal(from));
    return from + offset;
}

DEVICE u32 swap_u32(u32 value, u32 flip) {
    return __shfl_xor_sync(~0u, value, flip);
}

// Bytes 0 to 3 are the first word's, and 4 to 7 the second's.
DEVICE u32 pick_bytes(u32 first, u32 second, u32 a, u32 b, u32 c, u32 d) {
    return __byte_perm(first, second, a | b << 4 | c << 8 | d << 12);
}

DEVICE u32 shift_in_sign(u32 word, f32 value) {
    return __funnelshift_l(__float_as_uint(value), word, 1);
}

DEVICE u32 keep_u32(u32 value, u32 flip) {
    return value;
}

DEVICE u64 high_product(u64 a, u64 b) {
    return __umul64hi(a, b);
}
