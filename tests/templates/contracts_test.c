// Stored code is called as its variant's contract says. The host's planner is tested only against
// the code of today, so any change to what a GPU kernel does with its arguments needs a new
// version.
#include "base/hash.h"
#include "plan/variants.h"
#include "support/sandbox.h"
#include "templates/contents.h"

#include <ctype.h>
#include <string.h>

TestSuite(contracts, .init = sandbox_enter_cpu, .fini = sandbox_leave);

#define WITH_LEVELS                                                                                \
    "f(a: i32, w: i32 per column, t: i32[] per column, i: i64 per row) -> (i32, i32, i64, i64) {"  \
    "b = a - max(a) + w + t[i]; b, max(b, per 8), sum(b, per column), sum(b, per tensor) }"

// Never change a row that has been released. Raise the variant's `contract`, and replace its row.
static const struct {
    variant_id variant;
    unsigned contract;
    const char *kernel, *digest;
} pins[] = {
    {VARIANT_TABLE, 2, "f(x: u8; s: i32) -> i16 { x + s }", "8cca0e596d68b9a4476b4f95f1150d94"},
    {VARIANT_DENSE, 2, "f(a: i16, b: u8; s: i32) -> (i32, i8) { a + s, b }",
     "9e0dd4fa4760bfbbab722b370d136525"},
    {VARIANT_ROWS, 2, "f(a: i16, b: u8; s: i32) -> (i32, i8) { a + s, b }",
     "1e2d675535364fbbfa78393e34c60c0c"},
    {VARIANT_TILE, 2, "f(a: i16, b: u8; s: i32) -> (i32, i8) { a + s, b }",
     "d1be2d89ced27b437c439d853295bdb8"},
    {VARIANT_STRIDED, 2, "f(a: i16, b: u8; s: i32) -> (i32, i8) { a + s, b }",
     "52776224ce4551a981fee14ac7690dd5"},
    {VARIANT_CROSSED, 1,
     "f(a: i32, t: i32[] per column, i: i64 per row) { b = a - max(a) + t[i]; b, sum(b) }",
     "8efedac9abd9924567f1f486164cfb9e"},
    {VARIANT_HELD, 3, WITH_LEVELS, "a5d3aacbd40161b6703cefcdefc2159f"},
    {VARIANT_LOOPED, 3, WITH_LEVELS, "54857844d4b29fe496e9788e19e8692b"},
    {VARIANT_SKEWED_HELD, 3, WITH_LEVELS, "9f56e505e29aebb156f770e685460a38"},
    {VARIANT_SKEWED, 3, WITH_LEVELS, "94c3439e0117288fce9dfd4faa91e6a4"},
    {VARIANT_RAGGED, 3, WITH_LEVELS, "2edf5e0fe20f0e5f49e3d691f48b0ee2"},
};

static void add_without_comments_or_blanks(text *out, const char *source) {
    for (; *source; source++) {
        if (strncmp(source, "//", 2) == 0)
            source = strchr(source, '\n');
        else if (strncmp(source, "/*", 2) == 0)
            source = strstr(source, "*/") + 1;
        else if (!isspace((unsigned char)*source) && *source != '\\')
            text_append(out, source, 1);
    }
}

// From the arguments on, which leaves out the back end's maths. The geometry is stored with the
// code and may be tuned freely, so each of its sizes is fixed here.
static digest digest_on_gpus(const char *kernel, variant_id id) {
    program *p = program_parse(slice_of(kernel), JIT_NO_DTYPE, NULL);
    assert_made(p);
    kernel_variant k = {p, &variants[id]->source};
#define FIX(field, name) k.geometry.field = 4;
    GEOMETRY(FIX)
    text bare = {0};
    for (slice names = slice_of("gfx942 gfx1100 sm_90"), name; slice_next(&names, ' ', &name);) {
        target t;
        text source = {0};
        assert_ok(target_parse(name, &t));
        if (!variants[id]->measure(p, &t, &(geometry){0}))
            continue;
        assert_ok(emit_module(&k, 1, &t, &source, NULL));
        const char *start = strstr(source.data, k.source->arguments[0]);
        cr_assert(start);
        add_without_comments_or_blanks(&bare, start);
        text_free(&source);
    }
    digest d = digest_of(text_slice(&bare));
    text_free(&bare);
    program_free(p);
    return d;
}

Test(contracts, each_is_pinned_to_its_version) {
    cr_assert(COUNT_OF(pins) == VARIANT_COUNT);
    for (size_t i = 0; i < COUNT_OF(pins); i++) {
        const variant_source *source = &variants[pins[i].variant]->source;
        digest now = digest_on_gpus(pins[i].kernel, pins[i].variant);
        cr_expect(source->contract == pins[i].contract && strcmp(now.hex, pins[i].digest) == 0,
                  "the %s variant's code is now %s: that needs a new contract, pinned here",
                  source->name, now.hex);
    }
}

Test(contracts, contents_give_back_the_geometry_and_refuse_another_version) {
    program *p = program_parse(slice_of("x + 1"), JIT_F16, NULL);
    program *other = program_parse(slice_of("x + 2"), JIT_F16, NULL);
    variant_source source = variants[VARIANT_TILE]->source;
    kernel_variant k = {p, &source, {.width = 2, .lanes = 64, .staged_inputs = 7}};
    text code = {0};
    text_add(&code, "a code object");
    stored_variant found;
    assert_fails(contents_find(text_slice(&code), p, &source, &found), JIT_ERROR_NOT_CACHED,
                 "does not list");
    contents_append(&k, 1, &code);
    assert_ok(contents_find(text_slice(&code), p, &source, &found));
    cr_assert(memcmp(&found.geometry, &k.geometry, sizeof k.geometry) == 0);
    cr_assert_str_eq(found.entry.name, variant_entry(p, &source).name);
    assert_fails(contents_find(text_slice(&code), other, &source, &found), JIT_ERROR_NOT_CACHED,
                 "does not list");

    // The results' version stands just before the entry's length and name.
    char *results = (char *)memmem(code.data, code.size, "hipjit_tile", 11) - 8;
    --*results;
    assert_fails(contents_find(text_slice(&code), p, &source, &found), JIT_ERROR_NOT_CACHED,
                 "of the results");
    ++*results;
    source.contract++;
    assert_fails(contents_find(text_slice(&code), p, &source, &found), JIT_ERROR_NOT_CACHED,
                 "contract");
    text_free(&code);
    program_free(p);
    program_free(other);
}
