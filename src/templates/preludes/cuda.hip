#define IS_CPU 0
#define DEVICE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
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
#define IN_FOURS _Pragma("unroll 4")
#define DECLARE_LANES(type, name, lanes) type name[1]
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

// Hopper can start a kernel while the one before it drains, so each waits here before it touches
// memory.
#if __CUDA_ARCH__ >= 900
#define AWAIT_EARLIER_KERNEL() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define AWAIT_EARLIER_KERNEL()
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

DEVICE u64 high_product(u64 a, u64 b) {
    return __umul64hi(a, b);
}

// A vector at any alignment is shifted out of the words that it lies in. It takes no branch, so
// several can be in flight.
#define LOAD_UNALIGNED(vector, type, v, from) load_unaligned<vector, type>(&(v), from)
template <typename V, typename T> DEVICE void load_unaligned(V *v, const char *from) {
    const int count = sizeof(V) / 4;
    if (sizeof(T) >= 4 || !count) {
        UNROLLED
        for (u32 i = 0; i < sizeof(V) / sizeof(T); i++)
            v->set(i, ((const T *)from)[i]);
        return;
    }
    const u32 skew = (u64)from % 4, *words = (const u32 *)(from - skew);
    u32 loaded[count + 1];
    UNROLLED
    for (int i = 0; i < count; i++)
        loaded[i] = words[i];
    loaded[count] = words[skew ? count : count - 1];
    UNROLLED
    for (int i = 0; i < count; i++)
        ((u32 *)v)[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skew);
}

// Lanes whose vectors adjoin pass their ends on, so that all but the outermost make one aligned
// store. False if the vector is too short or long for that, and is not aligned.
#define STORE_UNALIGNED(vector, type, to, v) store_unaligned<vector, type>(to, v)
template <typename V, typename T> DEVICE bool store_unaligned(char *to, V v) {
    const u32 skew = (u64)to % alignof(V), active = __activemask(), lane = threadIdx.x % 32;
    if (sizeof(V) != 16 || !__any_sync(active, skew)) {
        if (!skew)
            *(V *)to = v;
        return !skew;
    }
    const bool adjoins = __shfl_up_sync(active, (u64)to, 1) + 16 == (u64)to;
    const bool joins = adjoins && skew && active << 1 >> lane & 1;
    const bool is_joined = __ballot_sync(active, joins) >> lane & 2;
    u32 both[8], shift = 16 - skew;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        both[i + 4] = ((u32 *)&v)[sizeof(V) == 16 ? i : 0];
        both[i] = __shfl_up_sync(active, both[i + 4], 1);
    }
    UNROLLED
    for (int i = 0; i < 6; i++)
        both[i] = shift & 8 ? both[i + 2] : both[i];
    UNROLLED
    for (int i = 0; i < 5; i++)
        both[i] = shift & 4 ? both[i + 1] : both[i];
    lanes<u32, 4> joined;
    UNROLLED
    for (int i = 0; i < 4; i++)
        joined.set(i, __funnelshift_r(both[i], both[i + 1], 8 * shift));
    if (joins)
        *(lanes<u32, 4> *)(to - skew) = joined;
    const u32 first = joins ? shift : 0, end = is_joined ? shift : 16;
    UNROLLED
    for (u32 i = 0; i < sizeof(V) / sizeof(T); i++)
        if (i * (u32)sizeof(T) - first < end - first)
            ((T *)to)[i] = v.get(i);
    return true;
}
