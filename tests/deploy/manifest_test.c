#include "deploy/manifest.h"
#include "supply/user_source.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <string.h>

TestSuite(manifests, .init = sandbox_enter_cpu, .fini = sandbox_leave);

// What the kernels mean, in order, as one string.
static const char *meaning_of(const char *contents) {
    manifest m = {0};
    cr_assert(manifest_read(&m, sandbox_write("m", slice_of(contents))) == JIT_OK, "%s",
              jit_last_error());
    const char *all = "";
    for (const manifest_kernel *k = m.kernels; k < m.kernels + m.count; k++) {
        all = formatted("%s\n%s", all, k->program ? k->program->canonical : "");
        for (size_t i = 0; !k->program && i < k->text.size; i++)
            all = formatted("%s%02x", all, (unsigned char)k->text.data[i]);
    }
    manifest_free(&m);
    return all;
}

#define GLU "glu(a: f16, b: f16) -> f16 { a*b }"

Test(manifests, read_the_same_however_they_are_saved) {
    const char *clean = meaning_of("f16,bf16 x*x\nf32 backward silu(x)\n" GLU "\n");
    const char *forms[] = {
        "f16,bf16 x*x\r\nf32 backward silu(x)\r\n" GLU "\r\n",
        "f16,bf16 x*x\rf32 backward silu(x)\r" GLU,
        "\xEF\xBB\xBF# first\nf16,bf16 x*x\n\xEF\xBB\xBF"
        "f32 backward silu(x)\n" GLU,
        "\n \t\n  F16 , BF16\tx * x  \n\nFloat32\xC2\xA0"
        "backward  silu( x )\n\t" GLU ";\n\n",
        "bf16,half x*x # caf\xE9 -> {\n// note\nf32 backward silu(x) // why\n" GLU " # {",
        "f16 x*x\nbf16 (x*x)\nf16 t = x; t*t\nf32 backward silu(x)\n" GLU "\n" GLU,
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_assert_str_eq(meaning_of(forms[i]), clean, "form %zu", i);
    cr_assert_str_neq(meaning_of("f16 x*x\nf32 backward silu(x)\n" GLU), clean);
    cr_assert_str_eq(meaning_of("# nothing\n"), "");
}

Test(manifests, a_definition_may_have_any_name) {
    const char *plain = meaning_of("f(x: f16) -> f16 { -x }");
    cr_assert_str_eq(meaning_of("half (x: f16) -> f16 { -x }"), plain);
    cr_assert_str_eq(meaning_of("source (x: f16) -> f16 { -x }"), plain);
    cr_assert_str_eq(meaning_of("backward f(x: f16) -> f16 { -x }"), meaning_of("f16 backward -x"));
}

#define SCALED(x, w) "f(x" x ", w" w " per column; s) { x * w * s }"

Test(manifests, the_listed_types_fill_a_definitions_open_ones) {
    cr_assert_str_eq(meaning_of("f16,bf16 " SCALED("", "")),
                     meaning_of(SCALED(": f16", ": f16") "\n" SCALED(": bf16", ": bf16")));
    cr_assert_str_eq(meaning_of("bf16 value_and_grad[w, s] " SCALED(": T", ": f32")),
                     meaning_of("value_and_grad [1,2] " SCALED(": bf16", ": f32")));
    cr_assert_str_neq(meaning_of("f16 backward[x, w] " SCALED("", "")),
                      meaning_of("f16 backward[w, x] " SCALED("", "")));
}

Test(manifests, a_source_is_the_same_in_a_file_or_in_the_line) {
    sandbox_write("k.hip", slice_of("\xEF\xBB\xBF#include \"a.h\"\r\n\t// \\ end"));
    sandbox_write("a.h", slice_of("1\n"));
    const char *in_line = meaning_of("source k \"#include \\\"a.h\\\"\\n\\t// \\\\ end\\n\" "
                                     "option \"-DA\" header \"a.h\" \"1\" header \"b.h\" \"\"");
    cr_assert_str_eq(meaning_of("Source k file \"k.hip\" header \"b.h\" \"\" "
                                "header \"a.h\" file \"a.h\" option \"-DA\" # note"),
                     in_line);
}

Test(manifests, every_bad_line_is_reported_with_its_line_and_column) {
    const char *lines[][2] = {
        {"f16 sinn(x) + x", "m:1:5: "},
        {"f16,f17 x", "m:2:5: expected a type, not 'f17'"},
        {"  x*x", "m:3:3: expected a type"},
        {"f16,bf16\xC2\xA0x +", "m:4:13: expected a value"},
        {"f(a: f16) -> f16 { b }", "m:5:20: "},
        {"f16 " GLU, "m:6:5: this definition names its own types"},
        {"f32", "m:7:4: "},
        {"source k \"open", "m:8:15: this string is never closed"},
        {"source k \"\\q\"", "m:9:12: a backslash"},
        {"source k file \"k.hip\"", "m:10:15: this manifest cannot name files"},
        {"source k \"\" optoin \"-O1\"", "m:11:13: expected 'option'"},
        {"source k \"\" option \"-I/usr\"", "m:12:8: the option '-I/usr'"},
        {"i32 backward x", "m:13:5: a gradient needs a float input"},
        {" backward[x] soft(x) { softmax(x) }", "m:14:2: soft has open types; list the types"},
        {"f16 backward[w] soft(x) { softmax(x) }", "m:15:14: the kernel has no input 'w'"},
    };
    const char *contents = "";
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        contents = formatted("%s%s\r\n", contents, lines[i][0]);
    manifest m = {0};
    assert_fails(manifest_parse(&m, slice_of(formatted("%sf16 x", contents)), "m"),
                 JIT_ERROR_KERNEL, "m has 15 bad lines");
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_contains(jit_last_error(), lines[i][1]);
    cr_assert(m.count == 1 && m.kernels[0].line == 16);
    manifest_free(&m);
}

Test(manifests, what_is_not_text_or_is_too_large_is_refused) {
    manifest m = {0};
    assert_fails(manifest_parse(&m, (slice){"\xFF\xFE#\0", 4}, "m"), JIT_ERROR_KERNEL, "UTF-16");
    assert_fails(manifest_parse(&m, (slice){"", MAX_MANIFEST_BYTES + 1}, "m"), JIT_ERROR_ARGUMENT,
                 "limit");
    text many = {0};
    for (int i = 0; i <= MAX_MANIFEST_KERNELS; i++)
        text_format(&many, "i32 %d\n", i);
    assert_fails(manifest_parse(&m, text_slice(&many), "m"), JIT_ERROR_ARGUMENT, "at most 50000");
    text_free(&many);
    manifest_free(&m);
}

Test(manifests, any_bytes_give_kernels_or_a_bad_line) {
    const char sample[] = "f16, bf16 backward silu(x) # c\r\n" GLU "\nsource k \"#include <a.h>\\n"
                          "R\\\"(x)\\\" /* c */\" option \"-DA\" header \"a.h\" \"\\\\\"";
    uint64_t seed = 1;
    int accepted = 0, trials = 3000;
    for (int trial = 0; trial < trials; trial++) {
        size_t size = (size_t)random_between(&seed, 1, sizeof sample - 1);
        char *bytes = memcpy(malloc(size), sample, size); // unterminated, for the sanitizers
        bytes[random_next(&seed) % size] = (char)random_between(&seed, 1, 255);
        manifest m = {0};
        jit_status status = manifest_parse(&m, (slice){bytes, size}, "m");
        cr_assert(status == JIT_OK || strstr(jit_last_error(), "bad line"), "%s", jit_last_error());
        accepted += status == JIT_OK;
        manifest_free(&m);
        free(bytes);
    }
    cr_assert(accepted > 0 && accepted < trials);
}

Test(manifests, the_shipped_one_has_each_activation_forward_and_backward) {
    manifest m = {0};
    assert_ok(manifest_read(&m, source_path("manifests/activations.txt")));
    size_t backward = 0;
    for (size_t i = 0; i < m.count; i++)
        backward += m.kernels[i].program->gradient_count > 0;
    cr_assert(backward > 0 && 2 * backward == m.count);
    manifest_free(&m);
}

Test(manifests, a_pack_can_be_rebuilt_from_what_it_stores_of_each_recipe) {
    manifest m = {0};
    assert_ok(manifest_read(&m, source_path("manifests/cookbook.txt")));
    cr_assert(m.count > 0);
    for (const manifest_kernel *k = m.kernels; k < m.kernels + m.count; k++) {
        program *again = program_parse_stored(manifest_meaning(k));
        assert_made(again);
        cr_assert_str_eq(again->canonical, k->program->canonical);
        cr_assert_eq(again->order.count, k->program->order.count, "line %u", k->line);
        program_free(again);
    }
    manifest_free(&m);
}
