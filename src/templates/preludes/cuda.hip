#define DEVICE static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define KERNEL(lanes) extern "C" __global__ __launch_bounds__(lanes)
#define PARAMETERS(type) const __grid_constant__ type arguments
#define ARGUMENTS (&arguments)
#define BLOCK_INDEX blockIdx.x
#define EACH_LANE(lane, lanes) for (u32 lane = threadIdx.x, once = 1; once; once = 0)
#define DECLARE_SHARED(name) extern __shared__ __align__(16) char name[]

// A wide access must be aligned to its size.
#define VECTOR(name, type, width)                                                                  \
    typedef struct __align__(sizeof(type) * width) {                                               \
        type at[width];                                                                            \
    }                                                                                              \
    name
#define CAN_ACCESS(vector, address) ((u64)(address) % sizeof(vector) == 0)
#define ASSUME_ALIGNED(vector, address) ((vector *)(address))

DEVICE void barrier(void) {
    __syncthreads();
}
