// Printing a kernel and parsing it again changes nothing, over the whole catalogue and every type.
#include "plan/variants.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <string.h>

static const char *any_type(uint64_t *seed) {
    return jit_dtype_name((jit_dtype)random_between(seed, JIT_F16, JIT_U64));
}

static void write_call(text *out, uint64_t *seed, int depth);

static void write_value(text *out, uint64_t *seed, int depth) {
    static const char *const leaves[] = {
        "a",       "a",    "b",   "b",          "s",           "0",
        "1",       "-3",   "0.1", "-0.0",       "1e30",        "1e-42",
        "0x1.8p3", "7u",   "5ll", "2147483648", "-2147483648", "18446744073709551615",
        "inf",     "-inf", "nan", "pi"};
    if (depth == 0 || random_next(seed) % 5 == 0) {
        text_add(out, leaves[random_next(seed) % COUNT_OF(leaves)]);
        return;
    }
    if (random_next(seed) % 6 == 0)
        text_format(out, "(%s)", any_type(seed));
    write_call(out, seed, depth);
}

static void write_call(text *out, uint64_t *seed, int depth) {
    op_id op = OP_INPUT;
    while (!op_is_listed(op) || !ops[op].parameters || ops[op].role != ROLE_PLAIN)
        op = (op_id)random_between(seed, OP_ADD, random_next(seed) % 2 ? OP_SHR : OP_COUNT - 1);
    const op_signature *s = op_signature_of(op);
    bool infix = op_is_sign(op) && s->arity == 2;
    text_format(out, "%.*s(", infix ? 0 : (int)s->name.size, s->name.data);
    for (unsigned i = 0, count = (unsigned)random_between(seed, s->required, s->arity); i < count;
         i++) {
        if (i)
            text_format(out, infix ? " %.*s " : ", ", SLICE_ARGS(s->name));
        write_value(out, seed, depth - 1);
    }
    text_add(out, ")");
}

static void check_round_trip(const char *kernel, const program *first) {
    program *second = program_parse_stored(slice_of(first->canonical));
    cr_assert(second, "%s\n%s", kernel, jit_last_error());
    cr_assert_str_eq(first->canonical, second->canonical, "%s\n%s\n%s", kernel, first->canonical,
                     second->canonical);
    // Equal text alone would not show that the text holds all of the kernel.
    target t;
    assert_ok(target_parse(slice_of("gfx942"), &t));
    text sources[2] = {0};
    assert_ok(variant_emit(first, &t, VARIANT_DENSE, &sources[0], NULL));
    assert_ok(variant_emit(second, &t, VARIANT_DENSE, &sources[1], NULL));
    cr_assert(slices_equal(text_slice(&sources[0]), text_slice(&sources[1])), "%s", kernel);
    text_free(&sources[0]);
    text_free(&sources[1]);
    program_free(second);
}

Test(canonical, parses_to_the_same_kernel) {
    enum { TRIES = 4000 };
    size_t accepted = 0;
    for (uint64_t i = 0; i < TRIES; i++) {
        uint64_t seed = i;
        text kernel = {0};
        text_add(&kernel, i % 4 ? "f(" : "backward f(");
        for (const char *part = "a:b:s)"; *part; part += 2)
            text_format(&kernel, "%c: %s%s", *part, any_type(&seed),
                        *part == 'a'   ? ", "
                        : *part == 'b' ? "; "
                                       : "");
        text_format(&kernel, ") -> %s { ", any_type(&seed));
        write_value(&kernel, &seed, 1 + (int)(i % 3));
        text_add(&kernel, " }");
        program *p = program_parse(text_slice(&kernel), JIT_NO_DTYPE, NULL);
        if (p)
            check_round_trip(kernel.data, p);
        else
            cr_assert(strstr(jit_last_error(), "integers") || strstr(jit_last_error(), "tuple") ||
                          strstr(jit_last_error(), "2 values") ||
                          strstr(jit_last_error(), "truth value") ||
                          strstr(jit_last_error(), "negative") ||
                          strstr(jit_last_error(), "64 bits") ||
                          strstr(jit_last_error(), "a float input") ||
                          strstr(jit_last_error(), "'nextafter'"),
                      "%s", jit_last_error());
        accepted += p != NULL;
        program_free(p);
        text_free(&kernel);
    }
    cr_assert(accepted > TRIES / 2, "only %zu were well typed", accepted);
}

// Packs are keyed by this text, and outlive releases.
Test(canonical, is_stable) {
    program *p = program_parse(slice_of("backward x/(1+expf(-x)) + 0.1*beta"), F16, NULL);
    assert_made(p);
    cr_assert_str_eq(p->canonical,
                     "backward k(x0: f16; s0: f32) -> (f16) { t1 = f32(x0); t2 = silu(t1); "
                     "t5 = (f32)0.1 * s0; t6 = t2 + t5; t6 }");
    program_free(p);
}

static void check_starts(const char *kernel, const char *start) {
    program *p = program_parse(slice_of(kernel), JIT_NO_DTYPE, NULL);
    assert_made(p);
    cr_assert(strncmp(p->canonical, start, strlen(start)) == 0, "%s", p->canonical);
    check_round_trip(kernel, p);
    program_free(p);
}

Test(canonical, names_gradients_by_position) {
#define PRODUCT " f(a: f32, n: i8, b: f16) -> f32 { a*b }"
    check_starts("backward[b, a]" PRODUCT, "backward[2, 0] k(");
    check_starts("backward[a, b]" PRODUCT, "backward k(");
    check_starts("value_and_grad[dy] backward[b]" PRODUCT, "value_and_grad[0] backward[2] k(");
}

// Each stored text is what 0.3.0 wrote for a kernel that must now be spelt as on its left.
Test(canonical, stored_text_keeps_a_meaning_that_now_needs_a_cast) {
    static const char *const pairs[][2] = {
        {"f(p: u8) -> f32 { (i32)(p/255) }",
         "k(x0: u8) -> (f32) { t1 = i32(x0); t3 = t1 / (i32)255; t3 }"},
        {"f(m: bool) -> i32 { ~(i32)m }", "k(x0: bool) -> (i32) { t1 = i32(x0); t2 = ~(t1); t2 }"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        check_starts(pairs[i][0], pairs[i][1]);
}

Test(canonical, stored_text_takes_the_idioms_of_today) {
    program *stored = program_parse_stored(
        slice_of("backward k(x0: f32) -> (f32) { t1 = sigmoid(x0); t2 = log(t1); t2 }"));
    assert_made(stored);
    check_starts("backward f(x: f32) -> f32 { log(sigmoid(x)) }", stored->canonical);
    program_free(stored);
}

Test(canonical, stored_text_may_pass_the_limit_on_written_text) {
    text kernel = {0};
    text_add(&kernel, "backward x");
    for (int i = 0; i < 4095; i++)
        text_format(&kernel, "*-%d", i + 2);
    program *first = program_parse(text_slice(&kernel), F32, NULL);
    assert_made(first);
    cr_assert(strlen(first->canonical) > MAX_KERNEL_TEXT);
    program *second = program_parse_stored(slice_of(first->canonical));
    assert_made(second);
    cr_assert(strcmp(first->canonical, second->canonical) == 0);
    program_free(first);
    program_free(second);
    text_free(&kernel);
}

// A stray byte goes in at each place of a sound kernel, beside the one there or over it.
Test(canonical, damaged_text_is_refused_or_round_trips) {
    const char *sound = "backward f(a: f16, n: u8; s: f64) -> (f32, i8) { m, e = frexp(a); "
                        "/* c */ m > .5e0f ? -(half)s**2 : nanf(\"\"), ~e << 0x1fu % n }";
    size_t accepted = 0;
    for (int at = 0; sound[at]; at++)
        for (const char *with = " ,;()=-*.0ex\xff"; *with; with++) {
            const char *damaged = formatted("%.*s%c%s", at, sound, *with, sound + at + at % 2);
            program *p = program_parse(slice_of(damaged), JIT_NO_DTYPE, NULL);
            if (p)
                check_round_trip(damaged, p);
            else
                cr_assert(jit_last_status() == JIT_ERROR_KERNEL, "%s", damaged);
            accepted += p != NULL;
            program_free(p);
        }
    cr_assert(accepted > 0);
}
