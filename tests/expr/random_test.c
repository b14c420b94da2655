// Random expressions against an evaluator in MPFR, and their gradients against its finite
// differences.
#include "oracle/batch.h"
#include "oracle/cases.h"
#include "oracle/functions.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include <math.h>

TestSuite(random, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { CHOICE = 1, SUM, PRODUCT, SIGN, POWER, ATOM };

// X(id, text, its precedence, the least that its first and second operands need, value)
// clang-format off
#define FORMS(X)                                                                                   \
    X(ADD, "%s + %s", SUM, SUM, PRODUCT, add(a, b))                                                \
    X(SUB, "%s - %s", SUM, SUM, PRODUCT, sub(a, b))                                                \
    X(MUL, "%s*%s", PRODUCT, PRODUCT, SIGN, mul(a, b))                                             \
    X(DIV, "%s / %s", PRODUCT, PRODUCT, SIGN, quo(a, b))                                           \
    X(NEG, "- %s", SIGN, SIGN, 0, neg(a))                                                          \
    X(CUBE, "%s**3", POWER, ATOM, 0, mul(a, sqr(a)))                                               \
    X(POW, "abs(%s)**%s", POWER, CHOICE, SIGN, F2(pow, F(abs, a), b))                              \
    X(IF, "x > y - 1 ? %s : %s", CHOICE, CHOICE, CHOICE, above(sub(at[0], at[1]), -1) ? a : b)     \
    X(GUARD, "y > 0 ? sqrt(y)*%s : %s", CHOICE, SIGN, CHOICE,                                      \
      above(at[1], 0) ? mul(F(sqrt, at[1]), a) : b)                                                \
    X(MAX, "max(%s, %s)", ATOM, CHOICE, CHOICE, clamp(a, b, num(INFINITY)))                        \
    X(HYPOT, "hypotf(%s, %s)", ATOM, CHOICE, CHOICE, F2(hypot, a, b))                              \
    X(ATAN2, "atan2(%s, 1 + abs(%s))", ATOM, CHOICE, CHOICE, F2(atan2, a, plus(F(abs, b), 1)))     \
    X(GATE, "%s/(1 + exp(-%s))", PRODUCT, PRODUCT, POWER, mul(a, sigmoid(b)))                      \
    X(SOFT, "log(exp(%s) + 1)", ATOM, CHOICE, 0, softplus(a))                                      \
    X(EXP, "exp(%s)", ATOM, CHOICE, 0, F(exp, a))                                                  \
    X(LOG, "log1p(sqr(%s))", ATOM, CHOICE, 0, F(log1p, sqr(a)))                                    \
    X(SIN, "sin(%s)", ATOM, CHOICE, 0, F(sin, a))                                                  \
    X(TANH, "tanh(%s)", ATOM, CHOICE, 0, F(tanh, a))                                               \
    X(ERF, "erf(%s)", ATOM, CHOICE, 0, F(erf, a))                                                  \
    X(GELU, "gelu(%s)", ATOM, CHOICE, 0, mul(a, normcdf(a)))                                       \
    X(MISH, "mish(%s)", ATOM, CHOICE, 0, mul(a, F(tanh, softplus(a))))                             \
    X(ELU, "elu(%s, %s)", ATOM, CHOICE, CHOICE, above(a, 0) ? a : mul(b, F(expm1, a)))             \
    X(FLOOR, "floor(%s)", ATOM, CHOICE, 0, F(rint_floor, a))
// clang-format on

#define ID(id, ...) FORM_##id,
enum { FORMS(ID) FORM_TOTAL };

// Each term uses earlier ones, so that some are shared. The first few are given.
enum { GIVEN = 4, TERMS = 13 };
typedef struct {
    struct {
        int form, first, second, precedence;
        const char *text;
    } terms[TERMS];
    double literal;
    const char *definition;
} expression;

static const char *operand(const expression *e, int index, int least) {
    return formatted(e->terms[index].precedence < least ? "(%s)" : "%s", e->terms[index].text);
}

static expression make_expression(uint64_t seed, const char *type) {
#define SYNTAX(id, text, own, first, second, value) {text, own, first, second},
    static const struct {
        const char *text;
        int own, first, second;
    } syntax[] = {FORMS(SYNTAX)};
    expression e = {.literal = (double)random_between(&seed, 1, 12) / 4};
    const char *given[GIVEN] = {"x", "y", "s", formatted("%g", e.literal)}, *locals = "";
    for (int i = 0; i < TERMS; i++) {
        if (i < GIVEN) {
            e.terms[i].text = given[i];
            e.terms[i].precedence = ATOM;
            continue;
        }
        int form =
            (int)random_between(&seed, 0, random_next(&seed) % 3 ? FORM_TOTAL - 1 : FORM_DIV);
        int first = i == GIVEN ? 0 : i - (int)random_between(&seed, 1, 2);
        int second = (int)random_between(&seed, 0, i - 1);
        const char *text = formatted(syntax[form].text, operand(&e, first, syntax[form].first),
                                     operand(&e, second, syntax[form].second));
        bool named = random_next(&seed) % 3 == 0;
        locals = named ? formatted("%st%d = %s; ", locals, i, text) : locals;
        e.terms[i] = (__typeof__(e.terms[i])){form, first, second, named ? ATOM : syntax[form].own,
                                              named ? formatted("t%d", i) : text};
    }
    e.definition = formatted("f(x: %s, y: %s; s: %s) -> %s { %s%s }", type, type, type, type,
                             locals, e.terms[TERMS - 1].text);
    return e;
}

static const double scalar = -0.625;

// `steep` is set if a term is so large or small that f32 could not be expected to follow it.
static real evaluate(const expression *e, real x, real y, bool *steep) {
    real at[TERMS] = {x, y, num(scalar), num(e->literal)};
    for (int i = GIVEN; i < TERMS; i++) {
        real a = at[e->terms[i].first], b = at[e->terms[i].second];
        switch (e->terms[i].form) {
#define CASE(id, text, own, first, second, value)                                                  \
    case FORM_##id:                                                                                \
        at[i] = value;                                                                             \
        break;
            FORMS(CASE)
        }
        long double size = fabsl(nearest(at[i]));
        *steep |= !(size < 50 && (size > 1e-3 || size == 0));
    }
    return at[TERMS - 1];
}

// The value and both slopes. False at a kink, a jump or a steep place.
static bool solve(const expression *e, long double x, long double y, long double *results) {
    exact_begin(256);
    bool steep = false;
    real value = evaluate(e, num(x), num(y), &steep);
    results[0] = nearest(value);
    for (int k = 0; k < 2 && !steep; k++) {
        long double slopes[2];
        for (int side = 0; side < 2; side++) {
            real step = num(side ? 0x1p-100 : -0x1p-100);
            real moved =
                evaluate(e, k ? num(x) : add(num(x), step), k ? add(num(y), step) : num(y), &steep);
            slopes[side] = nearest(quo(sub(moved, value), step));
        }
        results[1 + k] = slopes[0];
        steep |= !(fabsl(slopes[0] - slopes[1]) < 1e-15 && fabsl(slopes[0]) < 100);
    }
    return !steep;
}

// Gives how many points could be judged.
static size_t check_expression(const expression *e, uint64_t seed, double tolerance) {
    enum { POINTS = 40 };
    long double inputs[3 * POINTS], *x = inputs + POINTS, *y = x + POINTS, got[3 * POINTS];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = (float)(4 * random_unit(&seed) - 2);
    jit_kernel *kernel = kernel_of(e->definition, JIT_NO_DTYPE);
    jit_scalar s = jit_real(scalar);
    run_values(kernel, x, got, POINTS, &s);
    run_values(jit_backward(kernel), inputs, got + POINTS, POINTS, &s);
    size_t judged = 0;
    for (size_t i = 0; i < POINTS; i++) {
        long double exact[3];
        if (!solve(e, x[i], y[i], exact))
            continue;
        judged++;
        for (size_t k = 0; k < 3; k++) {
            long double wanted = k ? inputs[i] * exact[k] : exact[k];
            cr_assert(fabsl(got[k * POINTS + i] - wanted) <= tolerance * (1 + fabsl(wanted)),
                      "%s at %La, %La: result %zu is %.17Lg, not %.17Lg", e->definition, x[i], y[i],
                      k, got[k * POINTS + i], wanted);
        }
    }
    return judged;
}

static void check_expressions(const char *type, uint64_t first_seed, double tolerance) {
    enum { EXPRESSIONS = 60 };
    static expression all[EXPRESSIONS];
    static batch b;
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        all[i] = make_expression(first_seed + i, type);
        batch_add(&b, all[i].definition, JIT_NO_DTYPE);
        batch_add(&b, formatted("backward %s", all[i].definition), JIT_NO_DTYPE);
    }
    batch_compile(&b);
    size_t judged = 0;
    for (size_t i = 0; i < EXPRESSIONS; i++)
        judged += check_expression(&all[i], i, tolerance);
    cr_assert(judged > 20 * EXPRESSIONS, "only %zu points could be judged", judged);
}

// An expression has its own rounding error, which may reach some hundreds of ULP.
Test(random, expressions_in_f64) {
    check_expressions("f64", 0, 1e-12);
}

Test(random, expressions_in_f32) {
    check_expressions("f32", 1000, 2e-4);
}
