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

#define CENTRE "centre(x, w per column) { (x - mean(x)) * w }"
#define WRITE "write(x: T, slot: i32 per row) -> T[slot] { x }"

Test(commands, run_takes_rows_levels_and_named_gradients) {
    PRINTS("-10\n100\n-20\n200\n", CENTRE, "--values", "[1,3],[4,8]", "--values", "10,100");
    PRINTS("-1.5\n1.5\n-22.5\n22.5\n-22.5\n22.5\n", formatted("backward[w, x] %s", CENTRE),
           "--grad", "0.5", "--values", "[[1 3]\n [4 8]]", "--values", "[10,100]");
    PRINTS("2\n4\n6\n8\n", "sum(x*x, per tensor)", "--backward", "--values", "[1,2],[3,4]");
    PRINTS("0\n0\n", "total(x) { sum(x) }", "--dtype", "i8", "--values", "[],[]");
    PRINTS("0\n0\n3\n4\n1\n2\n", WRITE, "--values", "[1,2],[3,4]", "--values", "2,1", "--table",
           "3");
}

Test(commands, run_reads_and_prints_narrow_types_by_value) {
    PRINTS("-8\n7\n-1\n0\n", "x", "--dtype", "i4", "--values", "[-8,7],[-1,0]");
    PRINTS("6\n-0.5\n2\n4\n", "x", "--dtype", "f4e2m1", "--values", "100,-0.6,2.5,3.5");
    PRINTS("0.25\nnan\n", "x", "--dtype", "f8e8m0", "--values", "0.25,nan");
    FAILS(2, "u4 cannot hold 16", "run", "x", "--dtype", "u4", "--values", "16,0");
    FAILS(2, "an even number of values, not 3", "run", "x", "--dtype", "u4", "--values", "1,2,3");
}

Test(commands, bad_rows_and_tables_are_named) {
    FAILS(2, "one row of values has 2, and another 1", "run", "x", "--values", "[1,2],[3]");
    FAILS(2, "within as many brackets", "run", "x", "--values", "[1,2],3");
    FAILS(2, "within as many brackets", "run", "x", "--values", "1,[2]");
    FAILS(2, "never closed", "run", "x", "--values", "[[1],[2]");
    FAILS(2, "closes nothing", "run", "x", "--values", "[1]]");
    FAILS(2, "'w' has the shape [3], but is per column", "run", CENTRE, "--values", "1,2",
          "--values", "1,2,3");
    FAILS(2, "give --table ROWS", "run", WRITE, "--values", "1", "--values", "0");
    FAILS(2, "--table goes with", "run", "x", "--values", "1", "--table", "2");
}

Test(commands, compile_settles_open_types_and_takes_the_variant_for_rows) {
    outcome o = HIPJIT("compile", CENTRE, "--dtype", "f16, bf16", "--arch", "gfx90a");
    cr_assert_eq(o.status, 0, "%s", o.err);
    assert_contains(o.err, "\nbf16 'centre(");
    assert_contains(o.err, "(held, gfx90a): compiled");
    assert_contains(
        HIPJIT("compile", "f(x: f16, w: f16 per column) { (x - mean(x)) * w }", "--arch", "gfx90a")
            .err,
        "cache hit");
    assert_contains(HIPJIT("compile", CENTRE, "--arch", "gfx90a").err, "centre(x: f32, w: f32 per");
    FAILS(2, "take one --dtype", "compile", CENTRE, "--dtype", "f16,bf16", "--emit", "source");
    FAILS(2, "unknown type ''", "compile", "x", "--dtype", ",f16");
    FAILS(2, "the dense variant needs", "compile", CENTRE, "--variant", "dense");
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
    FAILS(2, "'b' has the shape [3]", "run", "f(a: f32, b: f32) -> f32 { a }", "--values", "1,2",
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
    const char *expected[] = {"HIP runtime", "/opt/rocm/lib, ", "compiles for gfx", "kernels.db",
                              sandbox_path("socket")};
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
