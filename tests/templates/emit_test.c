#include "plan/variants.h"
#include "support/sandbox.h"
#include "templates/template.h"

#include <string.h>

static const char *kept(text *t) {
    const char *copy = formatted("%s", text_string(t));
    text_free(t);
    return copy;
}

Test(template, variables_lists_and_inserts) {
    const template_scope items[] = {{{{"name", "a"}}}, {{{"name", "b"}, {"k", "own"}}}};
    const template_scope scope = {
        {{"k", "K"}, {"body", "text\n"}, {"list", .items = items, .count = 2}}};
    text out = {0};
    template_expand(
        &out, "$k_x $unknown\n    // @each list\n  $name $k\n    // @end\n// @insert body\nend",
        &scope);
    cr_assert_str_eq(kept(&out), "K_x $unknown\n  a K\n  b own\ntext\nend");
}

Test(template, only_functions_that_are_called_are_kept) {
    text out = {0};
    assert_ok(
        template_prune(&out, slice_of("#define A\n\n"
                                      "DEVICE int low(void) {\n    int a;\n\n    return 1;\n}\n\n"
                                      "// Why.\nDEVICE int lower(void) { return 2; }\n\n"
                                      "DEVICE int unused(void) { return lower(); }\n\n"
                                      "DEVICE int high(void) { return low(); }\n\n"
                                      "void kernel(void) { high(); }\n")));
    cr_assert_str_eq(kept(&out), "#define A\n\n"
                                 "DEVICE int low(void) {\n    int a;\n\n    return 1;\n}\n\n"
                                 "DEVICE int high(void) { return low(); }\n\n"
                                 "void kernel(void) { high(); }\n");
}

static const char *source_of(const char *definition, const char *arch, variant_id variant) {
    program *p = program_parse(slice_of(definition), JIT_NO_DTYPE, NULL);
    assert_made(p);
    target t;
    text source = {0};
    assert_ok(target_parse(slice_of(arch), &t));
    jit_status status = variant_emit(p, &t, variant, &source, NULL);
    program_free(p);
    const char *result = kept(&source);
    return status ? jit_last_error() : result;
}

static bool has_levels(variant_id variant) {
    return variant >= VARIANT_CROSSED;
}

static bool is_skewed(variant_id variant) {
    return variant == VARIANT_SKEWED || variant == VARIANT_SKEWED_HELD;
}

Test(emit, source_has_no_header_and_none_of_the_users_text) {
    const char *targets[] = {"gfx942", "sm_90", "cpu"};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        for (variant_id variant = 0; variant < VARIANT_COUNT; variant++) {
            if ((variant == VARIANT_HELD && strcmp(targets[i], "cpu") == 0) ||
                (is_skewed(variant) && strcmp(targets[i], "sm_90") != 0))
                continue;
            const char *op = has_levels(variant) ? "softmax" : "sin";
            const char *source =
                source_of(formatted("secret(secret: u8) -> f16 { /* secret */ %s(secret) }", op),
                          targets[i], variant);
            assert_contains(source, formatted("hipjit_%s_", variant_name(variant)));
            cr_assert(!strstr(source, "secret") && !strstr(source, "#include") &&
                      !strpbrk(source, "$@"));
            cr_assert_str_eq(source, source_of(formatted("f(x: u8) -> f16 { %sf( x ) }", op),
                                               targets[i], variant));
        }
}

// The host starts every kernel of such a module early. A sweep touches memory only in its stages.
Test(emit, each_kernel_awaits_the_one_before_it_first) {
    for (variant_id variant = 0; variant < VARIANT_COUNT; variant++) {
        const char *maths = variant == VARIANT_CROSSED ? "x/var(x)"
                            : has_levels(variant)      ? "x/var(x, per column)"
                                                       : "sin(x)";
        const char *source =
            source_of(formatted("f(x: u8) -> f16 { %s }", maths), "sm_90", variant);
        assert_contains(source, "griddepcontrol.wait");
        const char *start = formatted("void hipjit_%s_", variant_name(variant));
        assert_contains(source, start);
        for (const char *entry = source; (entry = strstr(entry + 1, start));) {
            const char *wait = strstr(entry, "AWAIT_EARLIER_KERNEL();"),
                       *stage = strstr(entry, "_run(");
            bool is_sweep = stage && stage < strstr(entry, "\n}\n");
            cr_assert(wait &&
                      (is_sweep ? wait < stage : wait == strchr(entry, '{') + strlen("{\n    ")));
        }
    }
}

Test(emit, a_table_must_fit_the_target) {
    const char *half = "f(x: f16) -> f16 { sin(x) }";
    assert_contains(source_of(half, "gfx942", VARIANT_TABLE), "room for every result");
    assert_contains(source_of(half, "gfx950", VARIANT_TABLE), "hipjit_table_");
    assert_contains(source_of("f(x: f32) -> f16 { x }", "sm_90", VARIANT_TABLE),
                    "one 8- or 16-bit input");
}

Test(emit, says_what_the_source_needs_of_its_compiler) {
    const struct {
        const char *definition;
        variant_id variant;
        source_needs expected;
    } cases[] = {
        {"f(x: f16) -> f16 { silu(x) }", VARIANT_DENSE, {0}},
        {"f(x: f32) -> f32 { x + 1 }", VARIANT_DENSE, {.paired_maths = true}},
        {"f(x: f32) -> f16 { atan(x) }", VARIANT_DENSE, {.device_library = true}},
        {"f(x: f16) -> f16 { silu(x) }", VARIANT_ROWS, {.full_optimizer = true}},
        {"f(x: f32) -> f16 { (f64)x*0.1 + 1 }", VARIANT_DENSE, {.full_optimizer = true}},
    };
    target t;
    assert_ok(target_parse(slice_of("gfx942"), &t));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        program *p = program_parse(slice_of(cases[i].definition), JIT_NO_DTYPE, NULL);
        assert_made(p);
        text source = {0};
        source_needs needs;
        assert_ok(variant_emit(p, &t, cases[i].variant, &source, &needs));
        cr_expect_eq(needs.device_library, cases[i].expected.device_library, "case %zu", i);
        cr_expect_eq(needs.full_optimizer, cases[i].expected.full_optimizer, "case %zu", i);
        cr_expect_eq(needs.paired_maths, cases[i].expected.paired_maths, "case %zu", i);
        text_free(&source);
        program_free(p);
    }
}
