// Bad kernel text, and the limits.
#include "base/text.h"
#include "expr/lower.h"
#include "support/sandbox.h"

static void check_refused(const char *kernel, jit_dtype type, const char *cause) {
    program *p = program_parse(slice_of(kernel), type, NULL);
    cr_assert(p == NULL, "accepted: %.200s", kernel);
    assert_fails(jit_last_status(), JIT_ERROR_KERNEL, cause);
}

static void check_accepted(const char *kernel, jit_dtype type) {
    program *p = program_parse(slice_of(kernel), type, NULL);
    assert_made(p);
    lowered l;
    assert_ok(program_lower(p, false, &l));
    lowered_free(&l);
    program_free(p);
}

Test(errors, show_the_line_a_caret_and_the_cause) {
    check_refused("t = x*x;\n  1 + sigmod(t)", F32, "");
    cr_assert_str_eq(jit_last_error(),
                     "kernel:2:7: unknown function 'sigmod'; did you mean 'sigmoid'?\n"
                     "    1 + sigmod(t)\n"
                     "        ^");
}

Test(errors, name_their_cause) {
    static const char *const bare[][2] = {
        {"x^2", "pow(a, b)"},
        {"alpah*x", "did you mean 'alpha'"},
        {"x + ", "the text ends"},
        {"", "expected a value"},
        {"(x", "expected ')'"},
        {"x y", "an operator"},
        {"2x", "'*'"},
        {"x & 1", "'&' takes integers"},
        {"popc(x)", "'popc' takes integers"},
        {"sin", "is a function"},
        {"pi(x)", "is a constant"},
        {"sin(x, x)", "cannot take 2"},
        {"clamp(x, 1, 2, 3, 4, 5)", "cannot take 6"},
        {"elu()", "cannot take 0"},
        {"sincos(x) + 1", "a tuple"},
        {"sincos(x)", "gives 2 values"},
        {"a, b = x; a", "for 2 names"},
        {"t = x", "';'"},
        {"x /* open", "never closed"},
        {"x*1e999", "too large"},
        {"x*010", "octal"},
        {"x*18446744073709551616", "64 bits"},
        {"x \xE2\x88\x92 1", "not ASCII"},
        {"x[0]", "only a table can be indexed"},
        {"backward[w] x", "no input 'w'; its inputs and scalars, from position 0, are: x"},
        {"backward[1] x", "no input '1'"},
        {"backward[x, 0] x", "'x' is named twice"},
        {"backward[] x", "name or position"},
        {"backward[x x", "expected ']'"},
        {"backward_from_output[x] exp(x)", "takes no list"},
        {"--x", "not '--'"},
        {"_exp2(x)", "unknown function"},
        {"_poly(x, 1, 2)", "unknown function"},
        {"x); system(\"ls\"", "not part of"},
        {"f(x: f32) -> f32 { x }", "takes no dtype"},
        {"backward nextafter(x, 1)", "'nextafter'"},
        {"backward_from_output gelu(x)", "'gelu'"},
        {"backward_from_output exp(2*x)", "one op"},
        {"backward_from_output elu(x, x)", "one op"},
    };
    for (size_t i = 0; i < COUNT_OF(bare); i++)
        check_refused(bare[i][0], F32, bare[i][1]);
    static const char *const definitions[][2] = {
        {"x*x", "needs a dtype"},
        {"f(x: f17) -> f32 { x }", "unknown type 'f17'"},
        {"f(x: f32; x: f32) -> f32 { x }", "already a parameter"},
        {"f(x:) -> f32 { x }", "type"},
        {"f(x f32) -> f32 { x }", "type"},
        {"f(x: f32) -> f32 { alpha*x }", "unknown name 'alpha'"},
        {"f(gate: f32) -> f32 { gaet }", "did you mean 'gate'"},
        {"f(x: f32) -> (f32, f32) { x }", "2 outputs"},
        {"f(x: f32) -> f32 { x } x", "the end"},
        {"backward[n] f(x: f32, n: u8) -> f32 { x }", "'n' is u8"},
        {"backward[dy] backward f(dy: f32) -> f32 { dy }", "2 inputs are named 'dy'"},
        {"backward f(x: i32) -> f32 { x }", "a float input"},
    };
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        check_refused(definitions[i][0], JIT_NO_DTYPE, definitions[i][1]);
}

Test(errors, text_that_c_and_python_read_differently_gets_both_spellings) {
    static const char *const floor_divisions[] = {"x // 2",
                                                  "x//alpha + 1",
                                                  "(x // 2)*2",
                                                  "y = x // -2; y",
                                                  "x // abs(x) # halve",
                                                  "x // (f32)2 +\n1",
                                                  "x //= 2; x",
                                                  "x // np.abs(x)",
                                                  "x // (unsigned int)2",
                                                  "x // 2 if x > 0 else 0"};
    for (size_t i = 0; i < COUNT_OF(floor_divisions); i++)
        check_refused(floor_divisions[i], F32, "floor(a/b) for floats, or start the comment");
    static const char *const bodies[][2] = {
        {"p // n", "div_floor(a, b)"},
        {"0 < x < 1", "a < b && b < c for the chain, or (a < b) < c"},
        {"x == p != n", "for the chain"},
        {"n & 1 == 0", "(a & b) == c, or a & (b == c)"},
        {"~m", "!a for the opposite, or ~(i32)a"},
        {"~s", "truth value"},
        {"~((u64)n > -1)", "truth value"},
        {"t = x > 0; ~(t & isnan(x) | m)", "truth value"},
        {"p/255", "(f32)a/b or a/255.0 for the fraction, or (f32)(a/b)"},
        {"(p/255 - 1)*2", "quotient of integers"},
        {"q = p/n; (i32)q + q*x", "quotient of integers"},
        {"x > sqrt(n/2)", "quotient of integers"},
        {"(x > 0)/2", "quotient of integers"},
        {"floor(n/2)", "quotient of integers"},
        {"x*2**-n", "f32(a)**-n for the fraction, or (f32)(a**-n)"},
        {"n % 2**64", "2.0**64"},
        {"max((u64)n, -1)", "(i64)a or (u64)-1"},
        {"x and p", "a ? b : a for that, or a && b"},
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        check_refused(
            formatted("f(x: f32, p: u8, n: i32, m: bool; s: bool) -> f32 { %s }", bodies[i][0]),
            JIT_NO_DTYPE, bodies[i][1]);
}

Test(errors, a_comment_is_not_taken_for_a_division) {
    static const char *const comments[] = {
        "x*2 // twice the input", "x*2 // twice", "x*2 // 2 times", "x*2 // x, doubled",
        "x*2 // it's 2*x",        "x*2 //",       "x*2 // ---",     "x*2 // exp",
        "y = x; // 2\ny",         "x*2\n// 3*x",  "x + // 2\n1",    "x # // 2"};
    for (size_t i = 0; i < COUNT_OF(comments); i++)
        check_accepted(comments[i], F32);
}

Test(errors, give_our_spelling_for_that_of_another_language) {
    static const char *const bare[][2] = {
        {"np.round(x)", "rint(x)"},
        {"torch.remainder(x, 2)", "a - b*floor(a/b)"},
        {"np.power(x, 2)", "a**b"},
        {"x.abs()", "write abs(x)"},
        {"(x + 1).sqrt()", "write sqrt(x)"},
        {"x.float()", "f32(x)"},
        {"np.cumsum(x)", "no function 'cumsum'"},
        {"float y = x; y", "'y = ...;'"},
        {"t = x; const float y = t; y", "'y = ...;'"},
        {"lambda x: x", "the expression alone"},
        {"x if x > 0", "expected 'else'"},
        {"y += 1; y", "unknown name 'y'"},
        {"x*True", "write 1"},
    };
    for (size_t i = 0; i < COUNT_OF(bare); i++)
        check_refused(bare[i][0], F32, bare[i][1]);
}

Test(errors, an_op_with_no_derivative_is_fine_where_none_is_needed) {
    check_accepted("backward x*nextafter(alpha, 1)", F32);
    check_accepted("backward x > nextafter(x, 1) ? x : 0", F32);
}

// `pattern` may hold a %d, for the number of the repeat.
static const char *repeated(const char *pattern, int count) {
    text t = {0};
    for (int i = 0; i < count; i++)
        text_format(&t, pattern, i);
    const char *kept = formatted("%s", text_string(&t));
    text_free(&t);
    return kept;
}

Test(limits, text) {
    check_accepted(formatted("%65536s", "x"), F32);
    check_accepted(formatted("backward backward %-65536s", "x"), F32);
    check_refused(formatted("%65537s", "x"), F32, "65536 bytes");
    check_refused(formatted("backward %-65537s", "x"), F32, "65536 bytes");
}

Test(limits, nesting) {
    static const char *const ways[][2] = {{"(", ")"},    {"abs(", ")"},    {"- ", ""},
                                          {"(f16)", ""}, {"x ? x : ", ""}, {"x**", ""}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        check_accepted(formatted("%sx%s", repeated(ways[i][0], 256), repeated(ways[i][1], 256)),
                       F32);
        check_refused(formatted("%sx%s", repeated(ways[i][0], 257), repeated(ways[i][1], 257)), F32,
                      "limit of 256");
    }
    check_refused(repeated("(", 60000), F32, "limit of 256");
}

Test(limits, lists) {
    check_accepted(formatted("%sb = %sx; a46*b", repeated("a%d, ", 47), repeated("%d, ", 47)), F32);
    check_refused(formatted("%sx", repeated("%d, ", 48)), F32, "limit of 48");
}

Test(limits, nodes) {
    check_accepted(formatted("backward x%s", repeated("*x", 8191)), F32);
    check_refused(formatted("x%s", repeated("*x", 8192)), F32, "limit of 8192");
    check_refused(formatted("x*(1%s)", repeated("+1", 30000)), F32, "limit of 8192");
}

static const char *with_operands(const char *derivation, int inputs, int scalars) {
    return formatted("%s f(%s; %s) -> f32 { x0 }", derivation, repeated("x%d: f32,", inputs),
                     repeated("s%d: f32,", scalars));
}

Test(limits, tensors_and_scalars) {
    check_accepted(with_operands("", 23, 32), JIT_NO_DTYPE);
    check_refused(with_operands("", 24, 0), JIT_NO_DTYPE, "24 tensors");
    check_refused(with_operands("", 99, 0), JIT_NO_DTYPE, "24 tensors");
    check_refused(with_operands("", 1, 33), JIT_NO_DTYPE, "32 scalars");
    check_accepted(with_operands("value_and_grad", 11, 0), JIT_NO_DTYPE);
    check_refused(with_operands("backward", 12, 0), JIT_NO_DTYPE, "limit of 24");
    check_accepted(with_operands("backward[x20, 0]", 21, 0), JIT_NO_DTYPE);
    check_refused(formatted("%sx", repeated("backward ", 20)), F32, "limit of 24");
}

// As a tree it would have 2^1000 nodes.
Test(limits, a_chain_of_locals_grows_in_proportion) {
    size_t nodes[2];
    for (int i = 0; i < 2; i++) {
        const char *chain = formatted("backward t = x; %st", repeated("t = sin(t)*t;", 500 << i));
        program *p = program_parse(slice_of(chain), F32, NULL);
        assert_made(p);
        lowered l;
        assert_ok(program_lower(p, false, &l));
        nodes[i] = l.order.count;
        lowered_free(&l);
        program_free(p);
    }
    cr_assert(nodes[0] > 1000 && nodes[1] <= 2 * nodes[0], "%zu, then %zu", nodes[0], nodes[1]);
}
