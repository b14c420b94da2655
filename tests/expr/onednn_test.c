// oneDNN's eltwise algorithms against that library, through the C interface of its version 2.
#include "oracle/batch.h"
#include "oracle/cases.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <dnnl.h>
#include <math.h>

TestSuite(onednn, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { COUNT = 1024 };

typedef struct {
    const char *kernel;
    dnnl_alg_kind_t kind, from_output;
    float alpha, beta;
    bool positive; // its inputs must be
} algorithm;

// Version 2 has no hardsigmoid, and its soft_relu and hardswish take no parameters.
static const algorithm algorithms[] = {
    {"relu(x)", dnnl_eltwise_relu, dnnl_eltwise_relu_use_dst_for_bwd},
    {"leaky_relu(x, alpha)", dnnl_eltwise_relu, dnnl_eltwise_relu_use_dst_for_bwd, 0.3F},
    {"tanh(x)", dnnl_eltwise_tanh, dnnl_eltwise_tanh_use_dst_for_bwd},
    {"elu(x, alpha)", dnnl_eltwise_elu, dnnl_eltwise_elu_use_dst_for_bwd, 1.3F},
    {"square(x)", dnnl_eltwise_square},
    {"abs(x)", dnnl_eltwise_abs},
    {"sqrt(x)", dnnl_eltwise_sqrt, dnnl_eltwise_sqrt_use_dst_for_bwd, .positive = true},
    {"linear(x, alpha, beta)", dnnl_eltwise_linear, 0, -1.5F, 0.7F},
    {"bounded_relu(x, alpha)", dnnl_eltwise_bounded_relu, 0, 2.5F},
    {"soft_relu(x)", dnnl_eltwise_soft_relu},
    {"logistic(x)", dnnl_eltwise_logistic, dnnl_eltwise_logistic_use_dst_for_bwd},
    {"exp(x)", dnnl_eltwise_exp, dnnl_eltwise_exp_use_dst_for_bwd},
    {"gelu_tanh(x)", dnnl_eltwise_gelu_tanh},
    {"swish(x, alpha)", dnnl_eltwise_swish, 0, 1.7F},
    {"log(x)", dnnl_eltwise_log, .positive = true},
    {"clip(x, alpha, beta)", dnnl_eltwise_clip, 0, -1, 2.5F},
    {"clip_v2(x, alpha, beta)", dnnl_eltwise_clip_v2, dnnl_eltwise_clip_v2_use_dst_for_bwd, -1,
     2.5F},
    {"alpha*pow(x, beta)", dnnl_eltwise_pow, 0, 0.8F, 1.7F, true},
    {"gelu_erf(x)", dnnl_eltwise_gelu_erf},
    {"rint(x)", dnnl_eltwise_round},
    {"logsigmoid(x)", dnnl_eltwise_logsigmoid},
    {"mish(x)", dnnl_eltwise_mish},
    {"hardswish(x)", dnnl_eltwise_hardswish},
};

#define DNNL(call) cr_assert((call) == dnnl_success, "%s", #call)

static dnnl_engine_t engine;
static dnnl_memory_desc_t layout;

static void execute(const_dnnl_primitive_desc_t description, const int *roles, float *const *arrays,
                    int count) {
    dnnl_primitive_t primitive = NULL;
    dnnl_stream_t stream = NULL;
    dnnl_exec_arg_t arguments[3];
    DNNL(dnnl_primitive_create(&primitive, description));
    DNNL(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    for (int i = 0; i < count; i++) {
        arguments[i].arg = roles[i];
        DNNL(dnnl_memory_create(&arguments[i].memory, &layout, engine, arrays[i]));
    }
    DNNL(dnnl_primitive_execute(primitive, stream, count, arguments));
    DNNL(dnnl_stream_wait(stream));
    for (int i = 0; i < count; i++)
        dnnl_memory_destroy(arguments[i].memory);
    dnnl_stream_destroy(stream);
    dnnl_primitive_destroy(primitive);
}

typedef struct {
    float x[COUNT], dy[COUNT], y[COUNT], dx[COUNT];
} arrays;

// Fills y and dx. Rounding has no backward there.
static void run_onednn(const algorithm *a, dnnl_alg_kind_t kind, arrays *v) {
    dnnl_eltwise_desc_t wanted;
    dnnl_primitive_desc_t forward = NULL, backward = NULL;
    DNNL(dnnl_eltwise_forward_desc_init(&wanted, dnnl_forward_training, kind, &layout, a->alpha,
                                        a->beta));
    DNNL(dnnl_primitive_desc_create(&forward, &wanted, NULL, engine, NULL));
    execute(forward, (int[]){DNNL_ARG_SRC, DNNL_ARG_DST}, (float *[]){v->x, v->y}, 2);
    if (kind != dnnl_eltwise_round) {
        bool saved = kind == a->from_output;
        DNNL(dnnl_eltwise_backward_desc_init(&wanted, kind, &layout, &layout, a->alpha, a->beta));
        DNNL(dnnl_primitive_desc_create(&backward, &wanted, NULL, engine, forward));
        execute(backward,
                (int[]){saved ? DNNL_ARG_DST : DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SRC},
                (float *[]){saved ? v->y : v->x, v->dy, v->dx}, 3);
        dnnl_primitive_desc_destroy(backward);
    }
    dnnl_primitive_desc_destroy(forward);
}

// oneDNN's own approximations have an absolute error, largest in the slope of gelu_tanh.
static void compare(const algorithm *a, const char *what, jit_kernel *kernel,
                    const void *const *inputs, const arrays *v, const float *expected) {
    float got[COUNT];
    run_dense(NULL, kernel, inputs, (void *[]){got}, COUNT,
              (jit_scalar[]){jit_real(a->alpha), jit_real(a->beta)});
    for (size_t i = 0; i < COUNT; i++)
        cr_assert(fabsf(got[i] - expected[i]) <= 1e-5F * (1 + fabsf(expected[i])),
                  "%s %s at %g: %.9g, not %.9g", a->kernel, what, v->x[i], got[i], expected[i]);
}

static void check_algorithm(const algorithm *a) {
    arrays v = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        // The first few are multiples of a half, where the kinks are.
        double x = i <= 24 ? (double)i / 2 - 6 : 12 * random_unit(&seed) - 6;
        v.x[i] = (float)(a->positive ? fabs(x) + 0.01 : x);
        v.dy[i] = (float)(4 * random_unit(&seed) - 2);
    }
    jit_kernel *kernel = kernel_of(a->kernel, F32);
    run_onednn(a, a->kind, &v);
    compare(a, "forward", kernel, (const void *[]){v.x}, &v, v.y);
    compare(a, "backward", jit_backward(kernel), (const void *[]){v.dy, v.x}, &v, v.dx);
    if (!a->from_output)
        return;
    run_onednn(a, a->from_output, &v);
    compare(a, "from the output", jit_backward_from_output(kernel), (const void *[]){v.dy, v.y}, &v,
            v.dx);
}

Test(onednn, every_eltwise_algorithm_agrees) {
    static batch b;
    for (const algorithm *a = algorithms; a < algorithms + COUNT_OF(algorithms); a++) {
        batch_add(&b, a->kernel, F32);
        batch_add(&b, formatted("backward %s", a->kernel), F32);
        if (a->from_output)
            batch_add(&b, formatted("backward_from_output %s", a->kernel), F32);
    }
    batch_compile(&b);
    DNNL(dnnl_engine_create(&engine, dnnl_cpu, 0));
    DNNL(dnnl_memory_desc_init_by_tag(&layout, 1, (dnnl_dims_t){COUNT}, dnnl_f32, dnnl_a));
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        check_algorithm(&algorithms[i]);
    dnnl_engine_destroy(engine);
}
