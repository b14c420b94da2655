// What hipRTC makes of the templates, read from the disassembly.
#include "support/process.h"
#include "support/sandbox.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(amd, .init = sandbox_enter, .fini = sandbox_leave);

typedef struct {
    const char *what, *instructions, *notes;
} listing;

// `dtype` is NULL for a definition.
static listing disassemble(const char *kernel, const char *dtype, const char *arch,
                           const char *variant) {
    const char *path = sandbox_path("code"), *what = formatted("%s, %s, %s", kernel, arch, variant);
    outcome o = HIPJIT("compile", kernel, "--arch", arch, "--variant", variant, "-o", path,
                       dtype ? "--dtype" : NULL, dtype);
    cr_assert(o.status == 0, "%s: %s", what, o.err);
    listing l = {what, RUN("llvm-objdump-19", "-d", path).out,
                 RUN("llvm-readelf-19", "--notes", path).out};
    assert_contains(l.instructions, "s_endpgm");
    assert_contains(l.notes, formatted("amdgcn-amd-amdhsa--%s", arch));
    return l;
}

static bool has_any(const char *text, const char *words) {
    for (slice rest = slice_of(words), word; slice_next(&rest, ' ', &word);)
        if (memmem(text, strlen(text), word.data, word.size))
            return true;
    return false;
}

static void check_variants(const char *kernel, const char *dtype, const char *arch) {
    static const char *const variants[] = {"dense", "rows", "tile", "strided"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        listing l = disassemble(kernel, dtype, arch, variants[i]);
        bool wide = has_any(l.instructions, "global_load_dwordx4 global_load_b128") &&
                    has_any(l.instructions, "global_store_dwordx4 global_store_b128");
        cr_expect(wide || strcmp(variants[i], "strided") == 0, "%s: no 128-bit access", l.what);
        cr_expect(strstr(l.notes, ".private_segment_fixed_size: 0\n") &&
                      !has_any(l.instructions, "scratch_ buffer_load buffer_store flat_"),
                  "%s: scratch or flat memory", l.what);
        // These targets have no integer division: it is done with this reciprocal, for 32 bits, or
        // for 64 with a plain one and this truncation.
        cr_expect(!has_any(l.instructions, "v_rcp_iflag v_trunc_f32 v_cvt_f32_u32"),
                  "%s: an integer division", l.what);
    }
}

static void check_target(const char *arch) {
    check_variants("x/(1+expf(-x))", "f16", arch);
    check_variants("f(a: f32, b: bf16; s: f32) -> (f32, f8e4m3) { (a*s, silu(a)*b) }", NULL, arch);
}

#define TARGET_TEST(arch)                                                                          \
    Test(amd, arch) {                                                                              \
        require_recent_hiprtc();                                                                   \
        check_target(#arch);                                                                       \
    }
TARGET_TEST(gfx90a)
TARGET_TEST(gfx942)
TARGET_TEST(gfx1030)
TARGET_TEST(gfx1100)
TARGET_TEST(gfx1201)

Test(amd, debians_own_hiprtc) {
    setenv("HIPJIT_HIPRTC", "libamdhip64.so.5", 1);
    check_variants("x/(1+expf(-x))", "f16", "gfx90a");
    check_variants("x/(1+expf(-x))", "bf16", "gfx1030");
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "unknown target 'gfx942'");
}

Test(amd, long_maths_and_tables_stay_in_registers) {
    require_recent_hiprtc();
    const char *heavy = "pow(abs(x),1.7)*sin(x)+erf(x)*log1p(x*x)";
    const char *dtypes[] = {"f16", "f8e4m3fnuz"}, *variants[] = {"dense", "table"};
    for (size_t i = 0; i < 2; i++) {
        listing l = disassemble(heavy, dtypes[i], "gfx942", variants[i]);
        assert_contains(l.instructions, "global_load_dwordx4");
        assert_contains(l.notes, ".private_segment_fixed_size: 0\n");
    }
}

Test(amd, the_most_operands_need_no_scratch) {
    require_recent_hiprtc();
    const char *inputs = "x: f16", *sum = "x";
    for (int i = 2; i < JIT_MAX_TENSORS; i++) {
        inputs = formatted("%s, x%d: f16", inputs, i);
        sum = formatted("%s + x%d", sum, i);
    }
    const char *kernel = formatted("f(%s) -> f16 { %s }", inputs, sum);
    check_variants(kernel, NULL, "gfx942");
    check_variants(kernel, NULL, "gfx1100");
}

Test(amd, f32_maths_is_packed_in_pairs) {
    require_recent_hiprtc();
    assert_contains(disassemble("gelu(x)", "f32", "gfx942", "dense").instructions, "v_pk_fma_f32");
}

Test(amd, the_check_for_division_can_see_one) {
    require_recent_hiprtc();
    cr_assert(
        has_any(disassemble("1000 / x", "u32", "gfx942", "dense").instructions, "v_rcp_iflag"));
    cr_assert(
        has_any(disassemble("x / alpha", "u64", "gfx942", "dense").instructions, "v_trunc_f32"));
}

// From the branch before the wide load to the wide store, which is all that a lane runs for 8
// elements.
Test(amd, silu_takes_at_most_14_vector_instructions_an_element) {
    require_recent_hiprtc();
    const char *spellings[] = {"silu(x)", "x/(1+expf(-x))"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char *code = disassemble(spellings[i], "f16", "gfx942", "dense").instructions;
        const char *load = strstr(code, "global_load_dwordx4"),
                   *store = strstr(code, "global_store_dwordx4");
        cr_assert(load && load < store);
        const char *start = code;
        for (const char *at = code; (at = strstr(at + 1, "s_cbranch")) && at < load;)
            start = at;
        cr_assert(!memmem(load, (size_t)(store - load), "saveexec", 8),
                  "lanes part on the main path");
        int count = 0;
        for (const char *at = start; (at = strstr(at + 1, "\tv_")) && at < store;)
            count++;
        cr_assert(count > 4 * 8 && count <= 14 * 8, "%s takes %d for 8 elements", spellings[i],
                  count);
    }
}

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

// Maths with an absolute value, a sum and a signed maximum, which each travel in their own way.
Test(amd, lanes_exchange_without_the_crossbar) {
    require_recent_hiprtc();
    for (slice rest = slice_of("gfx90a gfx942 gfx1030 gfx1100 gfx1201"), arch;
         slice_next(&rest, ' ', &arch);) {
        listing l = disassemble("f(x: T) { softmax(x) + max(abs(x)) + sum(x) }", "bf16",
                                formatted("%.*s", SLICE_ARGS(arch)), "held");
        cr_expect(strstr(l.instructions, "_dpp") &&
                      !has_any(l.instructions, "ds_swizzle ds_bpermute"),
                  "%s", l.what);
    }
}

Test(amd, f8_is_converted_in_pairs) {
    require_recent_hiprtc();
    const char *dense = disassemble("x*3", "f8e4m3fnuz", "gfx942", "dense").instructions;
    cr_expect(occurrences(dense, "v_cvt_pk_f32_fp8") == 8);
    cr_expect(occurrences(dense, "v_cvt_pk_fp8_f32") <= 8 + 2); // and for an element at the edge
    // gfx942's instructions are for the other f8 formats, and still serve.
    const char *held =
        disassemble("f(x: T) -> f8e4m3 { x*max(x) }", "bf16", "gfx942", "held").instructions;
    cr_expect(occurrences(held, "v_cvt_pk_fp8_f32") == 4 * 4); // for four vectors of eight
}

// LLVM drops the mark from an access that it merges with a plain one.
Test(amd, accesses_come_plain_and_non_temporal) {
    require_recent_hiprtc();
    static const char *const variants[] = {"dense", "rows", "table"};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        listing l = disassemble("gelu(x)", "f8e4m3fnuz", "gfx942", variants[i]);
        int marked = occurrences(l.instructions, " nt ");
        cr_expect(marked >= 2 && occurrences(l.instructions, "_dwordx4 v") >= 2 * marked, "%s",
                  l.what);
    }
}

Test(amd, a_sweep_makes_all_of_its_loads_before_it_waits) {
    require_recent_hiprtc();
    const char *code =
        disassemble("f(a: T, b: T) { a + b - max(a + b) }", "bf16", "gfx942", "held").instructions;
    const char *first = strstr(code, "global_load_dwordx4"), *wait = strstr(first ?: "", "vmcnt");
    cr_assert(wait && !strstr(wait, "global_load_dwordx4"));
}
