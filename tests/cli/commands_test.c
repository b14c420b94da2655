#include "support/process.h"
#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>

TestSuite(commands, .init = sandbox_enter_cpu, .fini = sandbox_leave);

#define PRINTS(expected, ...)                                                                      \
    do {                                                                                           \
        outcome o = HIPJIT("run", __VA_ARGS__);                                                    \
        cr_expect(o.status == 0 && strcmp(o.out, expected) == 0 && !*o.err, "%s gave %s%s",        \
                  #__VA_ARGS__, o.out, o.err);                                                     \
    } while (0)

#define FAILS(expected_status, message, ...)                                                       \
    do {                                                                                           \
        outcome o = HIPJIT(__VA_ARGS__);                                                           \
        cr_expect(o.status == (expected_status) && strstr(o.err, message) && !*o.out,              \
                  "%s gave %d: %s", #__VA_ARGS__, o.status, o.err);                                \
    } while (0)

Test(commands, run_prints_values_that_read_back_exactly) {
    PRINTS("0.73095703125\n-7.37309455871582e-05\nnan\n-0\ninf\n", "x/(1+expf(-x))", "--dtype",
           "f16", "--values", "1,-12,nan,-inf,inf");
    PRINTS("-0\n0.10000000149011612\n16\n", "x", "--values", " -0 , .1\n0x1p4,");
    PRINTS("448\n0.1015625\n", "x", "--dtype=F8E4M3", "--values=1000,0.1");
    PRINTS("18446744073709551615\n", "x", "--dtype", "uint64", "--values", "18446744073709551615");
    PRINTS("-128\n127\n", "x", "--dtype", "i8", "--values", "-128,1.27e2");
    PRINTS("", "x", "--values", "");
}

Test(commands, run_takes_scalars_gradients_and_several_operands) {
    PRINTS("-9\n", "-x**2", "--values", "3");
    PRINTS("7\n", "x*scalar + beta", "--set", "beta=1", "--set", "scalar=2", "--values", "3");
    PRINTS("6\n-2\n", "x*x", "--backward", "--values", "3,-1");
    PRINTS("3\n-1\n", "x*x", "--backward", "--grad", "0.5", "--values", "3,-1");
    PRINTS("60\n-40\n", "x*x", "--backward", "--values", "10,20", "--values", "3,-1");
    PRINTS("11\n12\n0\n1\n", "f(a: f32, b: i8) -> (f64, bool) { (a + b, a > 1) }", "--values",
           "1,2", "--values", "10");
}

Test(commands, bad_usage_and_bad_text_exit_with_2) {
    FAILS(2, "  x + y\n      ^", "run", "x + y", "--backward", "--values", "1");
    FAILS(2, "did you mean --dtype?", "run", "x", "--dtyp", "f16");
    FAILS(2, "did you mean 'compile'?", "compil");
    FAILS(2, "too few operands", "run");
    FAILS(2, "needs a value", "run", "x", "--values");
    FAILS(2, "given twice", "run", "x", "--dtype", "f16", "--dtype", "f32");
    FAILS(2, "unknown type 'f17'", "run", "x", "--dtype", "f17", "--values", "1");
    FAILS(2, "takes 1 input", "run", "x");
    FAILS(2, "'1;5' is not a number", "run", "x", "--values", "1;5");
    FAILS(2, "missing before comma 2", "run", "x", "--values", "1,,2");
    FAILS(2, "u8 cannot hold 256", "run", "x", "--dtype", "u8", "--values", "256");
    FAILS(2, "--set alpha=VALUE", "run", "x*alpha", "--values", "1");
    FAILS(2, "no scalar named 'gamma'", "run", "x", "--set", "gamma=1", "--values", "1");
    FAILS(2, "--grad goes with --backward", "run", "x", "--grad", "2", "--values", "1");
    FAILS(2, "do not broadcast", "run", "f(a: f32, b: f32) -> f32 { a }", "--values", "1,2",
          "--values", "1,2,3");
    FAILS(2, "unknown device", "run", "x", "--device", "tpu", "--values", "1");
    FAILS(2, "unknown variant", "compile", "x", "--variant", "den");
    FAILS(2, "unknown target", "compile", "x", "--arch", "mi300");
}

Test(commands, other_failures_exit_with_1) {
    FAILS(1, "cannot open", "run", "x", sandbox_path("absent.npy"));
    FAILS(1, "cannot write", "run", "x", "--values", "1", "-o", sandbox_path("absent/out.npy"));
    FAILS(1, "unknown target 'gfx9999'", "compile", "x", "--arch", "gfx9999");
    outcome full = RUN("sh", "-c", "\"$0\" run x --values 1 >/dev/full", build_path("hipjit"));
    cr_assert(full.status == 1);
    assert_contains(full.err, "cannot write the results");
}

Test(commands, compile_caches_and_writes_code_or_source) {
    const char *path = sandbox_path("silu.co");
    outcome first = HIPJIT("compile", "x/(1+expf(-x))", "--dtype", "f16", "--arch", "gfx90a");
    outcome second = HIPJIT("compile", "silu(x)", "--dtype", "f16", "--arch", "gfx90a", "-o", path);
    assert_contains(first.err, "compiled in");
    assert_contains(second.err, "cache hit in");
    cr_assert(!*first.out && !*second.out && strncmp(read_whole(path).data, "\177ELF", 4) == 0);
    assert_contains(HIPJIT("compile", "x*x", "--backward", "--arch", "gfx942", "--variant", "tile",
                           "--emit", "source")
                        .out,
                    "void hipjit_tile_");
}

Test(commands, doctor_says_what_it_found_and_what_to_do) {
    outcome o = HIPJIT("doctor");
    cr_assert(o.status == 0, "%s%s", o.out, o.err);
    const char *expected[] = {"HIP runtime", "looked in /opt/rocm/lib", "compiles for gfx",
                              "kernels.db", sandbox_path("socket")};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(o.out, expected[i]);
    setenv("HIPJIT_CC", "/absent/cc", 1);
    o = HIPJIT("doctor");
    cr_assert(o.status == 1);
    assert_contains(o.out, "install gcc or clang");
}

Test(commands, help_and_version) {
    assert_contains(HIPJIT("--help").out, "\n  compile ");
    assert_contains(HIPJIT("run", "--help").out, "--values 1,2,3");
    cr_assert_str_eq(HIPJIT("--version").out, "hipjit " HIPJIT_VERSION "\n");
}
