// Every form of every op goes through the real GPU compilers, which need no GPU.
#include "accuracy/calls.h"
#include "expr/types.h"
#include "oracle/batch.h"
#include "support/sandbox.h"

#include <stdlib.h>

TestSuite(targets, .init = sandbox_enter_cpu, .fini = sandbox_leave);

// Ops are summed some at a time, which keeps their narrow forms and makes few kernels.
static void add_sums(batch *b, jit_dtype type, bool backward) {
    const char *t = jit_dtype_name(type), *statements = "", *sum = "x";
    for (op_id op = 0, terms = 0; op != OP_COUNT; op++) {
        if (op_takes(op, type) && !(backward && op == OP_NEXTAFTER)) {
            sum = formatted("%s + %s", sum, call_of(op, &statements));
            terms++;
        }
        if (terms < 16 && op + 1 < OP_COUNT)
            continue;
        batch_add(b,
                  formatted("%s f(x: %s, y: %s, z: %s, w: %s, n: i32) -> %s { %s%s }",
                            backward ? "backward" : "", t, t, t, t, t, statements, sum),
                  JIT_NO_DTYPE);
        statements = "", sum = "x", terms = 0;
    }
}

static void add_conversions(batch *b) {
    for (jit_dtype type = JIT_F16; type <= JIT_F8E8M0; type++)
        batch_add(b, "x*alpha", type);
}

static void compile_catalogue(const char *target) {
    static const jit_dtype computed[] = {F16, F32, F64, I32, U32, I64, U64};
    static batch b;
    for (size_t i = 0; i < COUNT_OF(computed); i++) {
        add_sums(&b, computed[i], false);
        if (type_is_float(computed[i]))
            add_sums(&b, computed[i], true);
    }
    add_conversions(&b);
    assert_ok(batch_try(&b, target));
}

#define WITH_HIPRTC(target)                                                                        \
    Test(targets, target) {                                                                        \
        require_recent_hiprtc();                                                                   \
        compile_catalogue(#target);                                                                \
    }
WITH_HIPRTC(gfx90a)
WITH_HIPRTC(gfx942)
WITH_HIPRTC(gfx1100)

Test(targets, gfx1201_has_its_own_conversions) {
    require_recent_hiprtc();
    static batch b;
    add_conversions(&b);
    assert_ok(batch_try(&b, "gfx1201"));
}

static bool can_compile_for(const char *target) {
    static batch b;
    batch_add(&b, "x", F32);
    return batch_try(&b, target) == JIT_OK;
}

Test(targets, gfx90a_with_debians_hiprtc) {
    setenv("HIPJIT_HIPRTC", "libamdhip64.so.5", 1);
    require_installed(can_compile_for("gfx90a"), "Debian's libamdhip64-5");
    compile_catalogue("gfx90a");
}

// CI cannot install NVRTC, so there too this may be skipped.
Test(targets, sm_90) {
    unsetenv("CI");
    require_installed(can_compile_for("sm_90"), "NVRTC");
    compile_catalogue("sm_90");
}
