// Random kernels of mixed types against an evaluator written from docs/language.md: which of them
// are refused, and every bit of what the others give.
#include "oracle/batch.h"
#include "oracle/cases.h"
#include "support/kernels.h"
#include "support/sandbox.h"

#include "expr/program.h"

#include <math.h>
#include <string.h>

TestSuite(typing, .init = sandbox_enter_cpu, .fini = sandbox_leave);

typedef __int128 wide;

// X(id, text)
// clang-format off
#define FORMS(X)                                                                                   \
    X(ADD, "%s + %s") X(SUB, "%s - %s") X(MUL, "%s*%s") X(DIV, "%s/%s") X(MOD, "%s %% %s")         \
    X(MAX, "max(%s, %s)") X(LESS, "%s < %s") X(AT_LEAST, "%s >= %s") X(EQUAL, "%s == %s")          \
    X(XOR, "%s ^ %s") X(AND, "%s & %s") X(CHOICE, "b > 2 ? %s : %s") X(FLOAT_MAX, "maxf(%s, %s)")  \
    X(FLOAT_ABS, "fabsf(%s)") X(NEG, "-%s") X(FLIP, "~%s") X(NOT, "!%s") X(CAST, "%s")
// clang-format on
#define ID(id, text) id,
enum { FORMS(ID) FORM_TOTAL, INPUT, INTEGER, FRACTION, QUOTIENT };

// The first terms are two inputs, two expressions of integer literals, a fractional literal and a
// quotient of literals. Each later one uses earlier ones, and at least one that is no literal.
enum { GIVEN = 6, THE_QUOTIENT = 5, TERMS = 11, POINTS = 24 };

typedef struct {
    int form, operands[2];
    jit_dtype cast;
    wide number, largest_literal; // of an integer, or a quotient when it is truncated
    double fraction;
    const char *text;
    // What the rules give it.
    jit_dtype shared, type;
    bool is_truth;
} term;

typedef struct {
    term terms[TERMS];
    jit_dtype inputs[2], output, real;
    bool keeps_fraction;
    const char *definition;
} kernel;

static bool is_float(jit_dtype type) {
    return format_of(type) != NULL;
}

static bool is_unsigned(jit_dtype type) {
    return type == U32 || type == U64;
}

static bool is_comparison(int form) {
    return form >= LESS && form <= EQUAL;
}

static bool is_on_integers(int form) {
    return form == XOR || form == AND || form == FLIP;
}

static int arity(const term *t) {
    return t->form > FORM_TOTAL ? 0 : t->form >= FLOAT_ABS ? 1 : 2;
}

static term random_integer(uint64_t *seed) {
    wide a = random_between(seed, 1, 9), n = random_between(seed, 0, 63);
    wide large = (wide[]){7, 255, 65536, 16777217, 2147483647}[random_next(seed) % 5];
    wide bit = (wide)1 << n;
    const struct {
        const char *text;
        wide number, largest;
    } ways[] = {
        {formatted("%d", (int)a), a, a},
        {formatted("-%d", (int)a), -a, a},
        {formatted("2**%d", (int)n), bit, 63},
        {formatted("-2**%d", (int)n), -bit, 63},
        {formatted("1 << %d", (int)n), bit, 1},
        {formatted("2**%d - 1", (int)n + 1), 2 * bit - 1, 64},
        {formatted("%d*%d + %d", (int)large, (int)large, (int)a), large * large + a, large},
        {formatted("2**%d %% %d", (int)n, (int)large), bit % large, large},
        {formatted("%d*2**%d/2**%d", (int)a, (int)n, (int)n), a, 63},
        {formatted("max(%d - %d, -%d)", (int)a, (int)large, (int)a), MAX(a - large, -a), large},
    };
    size_t i = random_next(seed) % COUNT_OF(ways);
    return (term){.form = INTEGER,
                  .text = ways[i].text,
                  .number = ways[i].number,
                  .largest_literal = ways[i].largest};
}

static term random_step(const term *terms, int index, uint64_t *seed) {
#define TEXT(id, text) text,
    static const char *const texts[] = {FORMS(TEXT)};
    static const jit_dtype casts[] = {I8, U16, I32, U32, I64, F32, F64};
    term t = {.form = (int)(random_next(seed) % FORM_TOTAL),
              .cast = casts[random_next(seed) % COUNT_OF(casts)]};
    int side = arity(&t) == 2 && random_next(seed) % 2;
    t.operands[side] = index == GIVEN ? 0 : index - 1;
    t.operands[!side] = (int)random_between(seed, 0, index - 1);
    t.text = formatted(texts[t.form], terms[t.operands[0]].text, terms[t.operands[1]].text);
    if (t.form == CAST)
        t.text = formatted("(%s)%s", jit_dtype_name(t.cast), t.text);
    return t;
}

static kernel random_kernel(uint64_t seed) {
    static const jit_dtype stored[] = {JIT_BOOL, U8, I8, I32, I32, U32, I64, U64, F32, F32, F64};
    kernel k = {0};
    bool any_f64 = false, any_float = false, any_wide = false;
    for (int i = 0; i < 3; i++) {
        jit_dtype type = stored[random_next(&seed) % COUNT_OF(stored)];
        *(i < 2 ? &k.inputs[i] : &k.output) = type;
        any_f64 |= type == F64, any_float |= is_float(type), any_wide |= jit_dtype_size(type) >= 4;
    }
    k.real = any_f64 || (!any_float && any_wide) ? F64 : F32;
    int power = (int)random_between(&seed, 1, 40), top = 2 * (int)random_between(&seed, -4, 4) + 1;
    k.terms[0] = (term){.form = INPUT, .text = "a"};
    k.terms[1] = (term){.form = INPUT, .text = "b"};
    k.terms[2] = random_integer(&seed);
    k.terms[3] = random_integer(&seed);
    k.terms[4] =
        (term){.form = FRACTION, .text = formatted("2**-%d", power), .fraction = ldexp(1, -power)};
    k.terms[THE_QUOTIENT] = (term){
        .form = QUOTIENT, .text = formatted("%d/2", top), .number = top / 2, .fraction = top / 2.0};
    const char *locals = "";
    for (int i = 2; i < TERMS; i++) {
        term *t = &k.terms[i];
        if (i >= GIVEN)
            *t = random_step(k.terms, i, &seed);
        bool named = random_next(&seed) % 2;
        locals = named ? formatted("%st%d = %s; ", locals, i, t->text) : locals;
        t->text = named ? formatted("t%d", i) : formatted("(%s)", t->text);
    }
    k.definition = formatted("f(a: %s, b: %s) -> %s { %s%s }", jit_dtype_name(k.inputs[0]),
                             jit_dtype_name(k.inputs[1]), jit_dtype_name(k.output), locals,
                             k.terms[TERMS - 1].text);
    return k;
}

// The section "Types".

static jit_dtype later(jit_dtype a, jit_dtype b) {
    for (const jit_dtype *each = (jit_dtype[]){F64, F32, U64, I64, U32, I32};; each++)
        if (*each == a || *each == b)
            return *each;
}

static jit_dtype computed_in(const kernel *k, jit_dtype stored) {
    return is_float(stored) ? later(stored, k->real) : jit_dtype_size(stored) < 4 ? I32 : stored;
}

// The section "Literals".

static bool is_literal(const term *t) {
    return t->form > INPUT;
}

static bool is_fractional(const kernel *k, const term *t) {
    return t->form == FRACTION || (t->form == QUOTIENT && k->keeps_fraction);
}

// JIT_NO_DTYPE if that is refused.
static jit_dtype beside_literal(const kernel *k, int form, jit_dtype type, const term *literal) {
    if (is_float(type) || is_fractional(k, literal))
        return is_float(type) ? type : k->real;
    wide size = MAX(literal->largest_literal, MAX(literal->number, -literal->number - 1));
    wide most = type == I32   ? INT32_MAX
                : type == U32 ? UINT32_MAX
                : type == I64 ? INT64_MAX
                              : UINT64_MAX;
    type = size <= most ? type : size <= INT64_MAX ? I64 : U64;
    bool keeps_sign = form == DIV || form == MOD || form == MAX;
    if (literal->number < 0 && is_unsigned(type) && keeps_sign)
        return type == U32 ? I64 : JIT_NO_DTYPE;
    return type;
}

static bool give_type(kernel *k, term *t) {
    const term *a = &k->terms[t->operands[0]], *b = arity(t) == 2 ? &k->terms[t->operands[1]] : a;
    jit_dtype type = is_literal(a) ? b->type : is_literal(b) ? a->type : later(a->type, b->type);
    if ((t->form == FLOAT_MAX || t->form == FLOAT_ABS) && !is_float(type))
        type = k->real;
    if (is_literal(a) || is_literal(b))
        type = beside_literal(k, t->form, type, is_literal(a) ? a : b);
    t->shared = type;
    t->is_truth = is_comparison(t->form) || t->form == NOT ||
                  ((t->form == XOR || t->form == AND || t->form == MAX || t->form == CHOICE) &&
                   a->is_truth && b->is_truth);
    t->type = t->is_truth ? I32 : t->form == CAST ? computed_in(k, t->cast) : type;
    return type && !(is_on_integers(t->form) && is_float(type)) &&
           !(t->form == FLIP && a->is_truth);
}

static bool give_types(kernel *k) {
    for (int i = 0; i < 2; i++) {
        k->terms[i].type = computed_in(k, k->inputs[i]);
        k->terms[i].is_truth = k->inputs[i] == JIT_BOOL;
    }
    for (int i = GIVEN; i < TERMS; i++)
        if (!give_type(k, &k->terms[i]))
            return false;
    return true;
}

// Whether a float depends on the term or, with `by_value`, whether the term becomes one.
static bool reaches_float(const kernel *k, int index, bool by_value) {
    if (index == TERMS - 1)
        return is_float(k->output);
    for (int i = MAX(index + 1, GIVEN); i < TERMS; i++) {
        const term *t = &k->terms[i];
        bool uses = t->operands[0] == index || (arity(t) == 2 && t->operands[1] == index);
        if (!uses || is_on_integers(t->form) ||
            (t->form == CAST && (by_value || !is_float(t->cast))))
            continue;
        if (is_float(t->shared) || t->form == CAST ||
            (!(by_value && t->is_truth) && reaches_float(k, i, by_value)))
            return true;
    }
    return false;
}

static bool is_accepted(kernel *k) {
    if (!give_types(k))
        return false;
    k->keeps_fraction = reaches_float(k, THE_QUOTIENT, false);
    if (!give_types(k))
        return false;
    for (int i = GIVEN; i < TERMS; i++) {
        const term *t = &k->terms[i], *b = &k->terms[t->operands[1]];
        bool by_one = b->form == INTEGER && strspn(b->text, "(1)") == strlen(b->text);
        if (t->form == DIV && !is_float(t->type) && !by_one && reaches_float(k, i, true))
            return false;
    }
    return true;
}

// The table of conversions. A long double holds every value of every type.
static long double convert(long double value, bool from_float, jit_dtype type) {
    if (type == JIT_BOOL)
        return value != 0;
    if (is_float(type))
        return type == F32 ? (float)value : (double)value;
    if (from_float) {
        long double span = ldexpl(1, 8 * (int)jit_dtype_size(type));
        long double lowest = jit_dtype_name(type)[0] == 'i' ? -span / 2 : 0;
        value = isnan(value) ? 0 : fminl(fmaxl(value, lowest), lowest + span - 1);
    }
    return value_of(type, (uint64_t)(wide)value);
}

static long double float_step(int form, double a, double b) {
    return (double[FORM_TOTAL]){
        [ADD] = a + b,      [SUB] = a - b,         [MUL] = a * b, [DIV] = a / b,
        [MOD] = fmod(a, b), [FLOAT_ABS] = fabs(a), [NEG] = -a}[form];
}

static uint64_t integer_step(int form, wide a, wide b) {
    return (uint64_t)(wide[FORM_TOTAL]){[ADD] = a + b,
                                        [SUB] = a - b,
                                        [MUL] = (uint64_t)a * (uint64_t)b,
                                        [DIV] = b ? a / b : 0,
                                        [MOD] = b ? a % b : 0,
                                        [XOR] = a ^ b,
                                        [AND] = a & b,
                                        [NEG] = -a,
                                        [FLIP] = ~a}[form];
}

static long double step(const kernel *k, const term *t, const long double *values) {
    long double v[2] = {0};
    bool orders = t->form == LESS || t->form == AT_LEAST;
    bool exactly = orders && !is_float(t->shared) &&
                   (is_literal(&k->terms[t->operands[0]]) || is_literal(&k->terms[t->operands[1]]));
    for (int i = 0; i < arity(t); i++)
        v[i] = exactly ? values[t->operands[i]] : convert(values[t->operands[i]], false, t->shared);
    if (orders)
        return t->form == LESS ? v[0] < v[1] : v[0] >= v[1];
    if (t->form == EQUAL || t->form == NOT)
        return v[0] == v[1];
    if (t->form == CHOICE)
        return v[!(values[1] > 2)];
    if (t->form == MAX || t->form == FLOAT_MAX)
        return isnan(v[0]) || v[0] > v[1] ? v[0] : v[1];
    if (t->form == CAST)
        return convert(v[0], is_float(t->shared), t->cast);
    if (is_float(t->type))
        return convert(float_step(t->form, (double)v[0], (double)v[1]), true, t->type);
    return value_of(t->type, integer_step(t->form, (wide)v[0], (wide)v[1]));
}

static long double evaluate(const kernel *k, long double a, long double b) {
    long double values[TERMS] = {a, b};
    for (int i = 2; i < TERMS; i++) {
        const term *t = &k->terms[i];
        values[i] = !is_literal(t)        ? step(k, t, values)
                    : is_fractional(k, t) ? t->fraction
                                          : (long double)t->number;
    }
    bool from_float = is_float(k->terms[TERMS - 1].type);
    bool rounds = from_float && !is_float(k->output) && k->output != JIT_BOOL;
    return convert(rounds ? rintl(values[TERMS - 1]) : values[TERMS - 1], from_float, k->output);
}

static void check_values(const kernel *k, uint64_t seed) {
    static const long double edges[] = {0,    1,   -1,    2,           3,        -7,  5,      100,
                                        -0.5, 2.5, 65536, 0x1p31L - 1, -0x1p31L, 4e9, 0x1p63L};
    long double inputs[2 * POINTS], got[POINTS];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] =
            convert(edges[random_next(&seed) % COUNT_OF(edges)], false, k->inputs[i / POINTS]);
    run_values(kernel_of(k->definition, JIT_NO_DTYPE), inputs, got, POINTS, NULL);
    for (size_t i = 0; i < POINTS; i++) {
        long double wanted = evaluate(k, inputs[i], inputs[POINTS + i]);
        if (!is_same(got[i], wanted)) {
            cr_expect_fail("%s at %.20Lg, %.20Lg: %.20Lg, not %.20Lg", k->definition, inputs[i],
                           inputs[POINTS + i], got[i], wanted);
            return;
        }
    }
}

Test(typing, random_kernels_follow_the_manual) {
    enum { KERNELS = 600 };
    static kernel accepted[KERNELS];
    static batch b;
    size_t count = 0, fractions = 0;
    for (uint64_t seed = 0; seed < KERNELS; seed++) {
        kernel k = random_kernel(seed);
        bool expected = is_accepted(&k);
        program *p = program_parse(slice_of(k.definition), JIT_NO_DTYPE, NULL);
        cr_expect(!p == !expected, "%s: %s", k.definition, p ? "accepted" : jit_last_error());
        if (p && expected) {
            batch_add(&b, k.definition, JIT_NO_DTYPE);
            accepted[count++] = k;
            fractions += k.keeps_fraction;
        }
        program_free(p);
    }
    cr_assert(count > KERNELS / 2 && count < KERNELS && fractions > 10);
    batch_compile(&b);
    for (size_t i = 0; i < count; i++)
        check_values(&accepted[i], i);
}
