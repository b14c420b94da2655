/* hipjit: one line of maths in, a GPU kernel out. docs/api.md is the guide.
 *
 * Every call is thread-safe. The library never prints, exits or handles signals. A call that fails
 * returns NULL or a status other than JIT_OK, and jit_last_error() then says why.
 *
 * Structs that callers fill start with `version`: leave it zero. A later release that adds fields
 * reads them only from callers that set a higher version.
 */
#ifndef HIPJIT_H
#define HIPJIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HIPJIT_VERSION "0.5.0"
#define JIT_API __attribute__((visibility("default")))

/* The version of the library that is loaded. */
JIT_API const char *jit_version(void);

/* ---- Errors ---- */

typedef enum jit_status {
    JIT_OK = 0,
    JIT_ERROR_ARGUMENT,   /* a bad argument or setting */
    JIT_ERROR_KERNEL,     /* bad kernel text */
    JIT_ERROR_COMPILE,    /* the compiler is missing, failed or crashed */
    JIT_ERROR_NOT_CACHED, /* compiling is forbidden, and nothing stored serves */
    JIT_ERROR_DEVICE,     /* the device or its runtime is missing or failed */
    JIT_ERROR_SYSTEM      /* memory, files, sockets */
} jit_status;

/* The calling thread's latest failure. The text lasts until that thread's next hipjit call. */
JIT_API const char *jit_last_error(void);
JIT_API jit_status jit_last_status(void);

/* ---- Element types ---- */

typedef enum jit_dtype {
    JIT_NO_DTYPE = 0,
    JIT_F16,
    JIT_BF16,
    JIT_F32,
    JIT_F64,
    JIT_F8E4M3,
    JIT_F8E5M2,
    JIT_F8E4M3FNUZ,
    JIT_F8E5M2FNUZ,
    JIT_BOOL,
    JIT_I8,
    JIT_I16,
    JIT_I32,
    JIT_I64,
    JIT_U8,
    JIT_U16,
    JIT_U32,
    JIT_U64,
    JIT_F8E8M0,
    /* These three lie two to a byte, and the shapes and strides of their tensors count bytes. */
    JIT_F4E2M1,
    JIT_I4,
    JIT_U4
} jit_dtype;

#ifndef HIPJIT_NO_SHORT_NAMES
#define F16 JIT_F16
#define BF16 JIT_BF16
#define F32 JIT_F32
#define F64 JIT_F64
#define F8E4M3 JIT_F8E4M3
#define F8E5M2 JIT_F8E5M2
#define F8E4M3FNUZ JIT_F8E4M3FNUZ
#define F8E5M2FNUZ JIT_F8E5M2FNUZ
#define BOOL JIT_BOOL
#define I8 JIT_I8
#define I16 JIT_I16
#define I32 JIT_I32
#define I64 JIT_I64
#define U8 JIT_U8
#define U16 JIT_U16
#define U32 JIT_U32
#define U64 JIT_U64
#define F8E8M0 JIT_F8E8M0
#define F4E2M1 JIT_F4E2M1
#endif

/* Each gives NULL, zero or JIT_NO_DTYPE for what is not a type. */
JIT_API const char *jit_dtype_name(jit_dtype dtype);
JIT_API size_t jit_dtype_size(jit_dtype dtype);
JIT_API jit_dtype jit_dtype_named(const char *name);

/* ---- Contexts ----
 * A function whose name ends in _in takes a context; NULL there means the default context, which
 * the same function without _in uses. The default is set up from the environment on first use. */

typedef struct jit_context jit_context;

/* A NULL field takes its value from the environment variable beside it. */
typedef struct jit_options {
    unsigned version;
    const char *device;      /* HIPJIT_DEVICE */
    const char *cache_dir;   /* HIPJIT_CACHE_DIR */
    const char *cache_limit; /* HIPJIT_CACHE_LIMIT */
    const char *packs;       /* HIPJIT_PACKS */
    const char *socket;      /* HIPJIT_SOCKET */
    const char *compile;     /* HIPJIT_COMPILE */
    const char *record;      /* HIPJIT_RECORD */
    const char *hiprtc;      /* HIPJIT_HIPRTC */
    const char *nvrtc;       /* HIPJIT_NVRTC */
    const char *cc;          /* HIPJIT_CC */
    const char *worker;      /* HIPJIT_WORKER */
    const char *tables;      /* HIPJIT_TABLES */
    const char *log;         /* HIPJIT_LOG */
} jit_options;

JIT_API jit_context *jit_context_create(const jit_options *options);
/* Unloads the context's kernels: no launch or captured graph may still need them. */
JIT_API void jit_context_destroy(jit_context *context);

/* Where a context's code has come from, counted in kernel variants. */
typedef enum jit_counter {
    JIT_PACK_HITS,
    JIT_CACHE_HITS,
    JIT_DAEMON_HITS,
    JIT_COMPILES
} jit_counter;

JIT_API uint64_t jit_count(jit_context *context, jit_counter counter);

/* The current device's target, such as "gfx942:sramecc+:xnack-", "sm_90" or "x86-64-v3". */
JIT_API const char *jit_target(jit_context *context);

/* ---- Kernels ----
 * Kernels belong to their context. Asking again is a hash look-up, and there is nothing to free. */

typedef struct jit_kernel jit_kernel;

/* An expression of `x` and, if it names them, the scalars `alpha` and `beta`. */
JIT_API jit_kernel *jit_unary(const char *expression, jit_dtype dtype);
JIT_API jit_kernel *jit_unary_in(jit_context *context, const char *expression, jit_dtype dtype);

/* A definition: "name(a: f16, b: f16; scale: f32) -> f16 { a * b * scale }". Types that it leaves
 * open are settled by the tensors of each launch: "rms(x, w per column; eps) { ... }". */
JIT_API jit_kernel *jit_define(const char *definition);
JIT_API jit_kernel *jit_define_in(jit_context *context, const char *definition);

/* These take the scalars of `kernel`. Given NULL, they return NULL and keep the last error. */
/* (dy..., inputs...) -> one gradient for each float input */
JIT_API jit_kernel *jit_backward(jit_kernel *kernel);
/* (dy..., inputs...) -> the gradients of the inputs and scalars that are named, as in "x, w" */
JIT_API jit_kernel *jit_backward_for(jit_kernel *kernel, const char *names);
/* (dy, y) -> dx, where the kernel is one op whose output determines its slope */
JIT_API jit_kernel *jit_backward_from_output(jit_kernel *kernel);
/* (dy..., inputs...) -> (outputs..., gradients...) */
JIT_API jit_kernel *jit_value_and_grad(jit_kernel *kernel);

/* The kernel that a launch with inputs of these types would run. */
JIT_API jit_kernel *jit_for_types(jit_kernel *kernel, const jit_dtype *input_types, size_t count);

/* Loads every variant on the current device, of the kernel and of the gradients that have been
 * derived from it. After it, any launch of those can be captured in a graph. With open types, that
 * holds for the types that the kernel has had so far. */
JIT_API jit_status jit_prepare(jit_kernel *kernel);

#define JIT_MAX_TENSORS 24
#define JIT_MAX_SCALARS 32
#define JIT_MAX_RANK 64

typedef struct jit_parameter {
    const char *name;
    jit_dtype dtype; /* JIT_NO_DTYPE if it follows from an open type */
} jit_parameter;

typedef struct jit_signature {
    const char *name;
    const jit_parameter *inputs, *outputs, *scalars;
    size_t input_count, output_count, scalar_count;
} jit_signature;

/* It lasts as long as the kernel. */
JIT_API const jit_signature *jit_signature_of(const jit_kernel *kernel);

/* ---- Launching ---- */

typedef struct jit_tensor {
    void *data; /* the element at index (0, ..., 0), aligned to its own size */
    jit_dtype dtype;
    int rank;
    const int64_t *shape;
    /* In elements, of either sign; NULL for contiguous, last index fastest. */
    const int64_t *strides;
} jit_tensor;

typedef enum jit_scalar_kind { JIT_REAL, JIT_SIGNED, JIT_UNSIGNED } jit_scalar_kind;

typedef struct jit_scalar {
    union {
        double real;
        int64_t integer;
        uint64_t natural;
    } value;
    jit_scalar_kind kind;
} jit_scalar;

JIT_API jit_scalar jit_real(double value);
JIT_API jit_scalar jit_signed(int64_t value);
JIT_API jit_scalar jit_unsigned(uint64_t value);

typedef struct jit_call {
    unsigned version; /* of this struct, and of the tensors and scalars it points to */
    const jit_tensor *inputs;
    size_t input_count;
    const jit_tensor *outputs;
    size_t output_count;
    const jit_scalar *scalars;
    size_t scalar_count;
    void *stream; /* a hipStream_t or CUstream; NULL for the default stream */
    /* Read only if `version` is JIT_CALL_WITH_SCRATCH: device memory for partial results, aligned
     * to 16 bytes. A launch that needs more than it is given finds its own. */
    void *scratch;
    size_t scratch_bytes;
} jit_call;

#define JIT_CALL_WITH_SCRATCH 1

/* Both queue the work on the stream and return; on the CPU they return when it is done. */
/* For a kernel with one input, one output and no scalars, on `count` contiguous elements. */
JIT_API jit_status jit_apply(jit_kernel *kernel, void *output, const void *input, size_t count,
                             void *stream);
/* For any kernel. Inputs broadcast to the outputs' shape, as in NumPy. */
JIT_API jit_status jit_launch(jit_kernel *kernel, const jit_call *call);
/* How much scratch memory that launch would use. It may compile, as the launch would. */
JIT_API jit_status jit_scratch_bytes(jit_kernel *kernel, const jit_call *call, size_t *bytes);

typedef struct jit_output {
    jit_dtype dtype;
    int rank;
    int64_t shape[JIT_MAX_RANK]; /* the first is -1 for a table, which may have any length */
} jit_output;

/* Fills in each output's type and shape for these inputs, whose data is not needed. */
JIT_API jit_status jit_outputs_for(jit_kernel *kernel, const jit_tensor *inputs, size_t input_count,
                                   jit_output *outputs);

/* ---- Your own HIP source, on the GPU back ends: docs/source.md ---- */

typedef struct jit_function jit_function;

typedef struct jit_header {
    const char *name, *text; /* the name is the one that #include gives */
} jit_header;

/* Nothing is read from disk: whatever the source includes is passed in `headers`. */
typedef struct jit_source_code {
    unsigned version; /* of this struct, and of the headers it points to */
    const char *text;
    const char *entry;          /* the name of an extern "C" __global__ function */
    const char *const *options; /* the compiler's, such as "-DTILE=64" */
    size_t option_count;
    const jit_header *headers;
    size_t header_count;
} jit_source_code;

/* Loads it on the current device. Like a kernel, it belongs to its context and is never freed. */
JIT_API jit_function *jit_source(const jit_source_code *code);
JIT_API jit_function *jit_source_in(jit_context *context, const jit_source_code *code);

typedef struct jit_source_call {
    unsigned version;
    unsigned grid[3], block[3]; /* 1 where not used; a grid[0] of zero launches nothing */
    unsigned shared_bytes;      /* dynamic shared memory for each block */
    void **arguments;           /* a pointer to the value of each of the entry's parameters */
    void *stream;
} jit_source_call;

JIT_API jit_status jit_source_launch(jit_function *function, const jit_source_call *call);

/* ---- Compiling ahead of time: docs/deployment.md ---- */

typedef struct jit_progress {
    const char *targets;           /* comma-separated */
    size_t kernels;                /* in the manifest, each type apart */
    size_t total, found, compiled; /* variants over all targets; `found` were stored already */
    size_t left_out;               /* HIP sources, for CPU targets */
} jit_progress;

/* Only `manifest` is needed. The callbacks come from any thread, one at a time, and what they are
 * given lasts until they return. */
typedef struct jit_prewarm_options {
    unsigned version;
    /* Its path, or that of a pack or cache whose kernels are to be compiled again. */
    const char *manifest;
    /* Such as "gfx942,gfx1100". NULL means those of that pack, or of this machine's devices. */
    const char *targets;
    const char *pack; /* the file to write; NULL to fill the cache */
    /* If set, nothing is compiled. It is JIT_ERROR_NOT_CACHED unless every variant is in `pack`, or
     * with none in the context's packs, or with none of those in its cache. */
    int check;
    unsigned jobs; /* compilers to run at once; zero for one on each core */
    void (*progress)(const jit_progress *progress, void *user);
    /* Is told of each bad line and missing kernel. Without it, the last error has the first few. */
    void (*problem)(const char *message, void *user);
    void *user;
} jit_prewarm_options;

/* Compiles every variant of each kernel in the manifest. With named targets it needs no device. */
JIT_API jit_status jit_prewarm(const jit_prewarm_options *options);
JIT_API jit_status jit_prewarm_in(jit_context *context, const jit_prewarm_options *options);

/* ---- Device memory, for programs that include no vendor header ---- */

JIT_API void *jit_alloc(size_t bytes);
JIT_API void *jit_alloc_in(jit_context *context, size_t bytes);
JIT_API jit_status jit_free(void *memory);
JIT_API jit_status jit_free_in(jit_context *context, void *memory);
/* Either side may be host or device memory. Ordered with the default stream; done on return. */
JIT_API jit_status jit_copy(void *to, const void *from, size_t bytes);
JIT_API jit_status jit_copy_in(jit_context *context, void *to, const void *from, size_t bytes);
JIT_API jit_status jit_sync(void *stream);
JIT_API jit_status jit_sync_in(jit_context *context, void *stream);

#ifdef __cplusplus
}
#endif

#endif
