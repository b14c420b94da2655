// Integer ops against arithmetic in 128 bits, on every pair of edge values. Under the sanitizers
// this also shows that none is undefined.
#include "oracle/cases.h"
#include "support/sandbox.h"

TestSuite(integers, .init = sandbox_enter, .fini = sandbox_leave);

typedef __int128 wide;

static wide magnitude(wide a) {
    return a < 0 ? -a : a;
}

static wide product(wide a, wide b) {
    return (uint64_t)a * (uint64_t)b;
}

static wide floor_quotient(wide a, wide b) {
    if (b < 0)
        return floor_quotient(-a, -b);
    return b == 0 ? 0 : a >= 0 ? a / b : -((b - 1 - a) / b);
}

static wide gcd(wide a, wide b) {
    return b ? gcd(b, a % b) : magnitude(a);
}

static wide power(wide a, wide b) {
    if (b <= 0)
        return b == 0 || magnitude(a) == 1 ? (b % 2 ? a : 1) : 0;
    wide half = power(a, b / 2);
    return product(product(half, half), b % 2 ? a : 1);
}

typedef struct {
    int ones, lowest, length; // the places count from 1
    wide reversed;
} bit_facts;

static bit_facts facts_of(wide a, int width) {
    bit_facts facts = {0};
    for (int place = 1; place <= width; place++) {
        int bit = (int)(a >> (place - 1) & 1);
        facts.ones += bit;
        facts.lowest = bit && !facts.lowest ? place : facts.lowest;
        facts.length = bit ? place : facts.length;
        facts.reversed = 2 * facts.reversed + bit;
    }
    return facts;
}

// X(kernel, its result before it wraps), with `width` the bits of the compute type
// clang-format off
#define OPS(X)                                                                                     \
    X("a + b", a + b) X("a - b", a - b) X("a*b", product(a, b)) X("-a", -a)                        \
    X("a/b", b ? a / b : 0) X("a % b", b ? a % b : 0) X("fmod(a, b)", b ? a % b : 0)               \
    X("a << b", b >= 0 && b < width ? product(a, (wide)1 << b) : 0)                                \
    X("a >> b", a >> (b >= 0 && b < width ? b : 100)) X("a ** b", power(a, b))                     \
    X("a**3", power(a, 3)) X("(a & b) + (a | ~b)*(a ^ b)", (a & b) + product(a | ~b, a ^ b))       \
    X("abs(a)", magnitude(a)) X("sign(a)", (a > 0) - (a < 0)) X("min(a, b)", MIN(a, b))            \
    X("fmax(a, b)", MAX(a, b)) X("clamp(a, 3, b)", MIN(MAX(a, 3), b)) X("relu(a)", MAX(a, 0))      \
    X("fdim(a, b)", MAX(a - b, 0)) X("copysign(a, b)", b < 0 ? -magnitude(a) : magnitude(a))       \
    X("fma(a, b, 7)", product(a, b) + 7) X("step(a, b)", b >= a) X("round(floor(a))", a)           \
    X("signbit(a) + 2*isfinite(a) + isnan(a)", (a < 0) + 2) X("popc(a)", facts.ones)               \
    X("clz(a)", width - facts.length) X("ffs(a)", facts.lowest) X("brev(a)", facts.reversed)       \
    X("__popcll(a)", facts_of(a, 64).ones) X("clzll(a)", 64 - facts_of(a, 64).length)              \
    X("ffsll(a)", facts.lowest) X("brevll(a) >> 32", facts_of(a, 32).reversed)                     \
    X("div_floor(a, b)", floor_quotient(a, b)) X("div_ceil(a, b)", -floor_quotient(-a, b))         \
    X("least_multiple(a, b)", product(-floor_quotient(-a, b), b)) X("gcd(a, b)", gcd(a, b))        \
    X("lcm(a, b)", a ? product(magnitude(a) / gcd(a, b), magnitude(b)) : 0)                        \
    X("next_power_of_two(a)", a <= 1 ? 1 : (wide)1 << facts_of(a - 1, width).length)               \
    X("log2_floor(a)", a > 0 ? facts.length - 1 : -1)                                              \
    X("is_power_of_two(a)", a > 0 && facts.ones == 1) X("sad(a, b, 5)", magnitude(a - b) + 5)      \
    X("linear(a, b, 2)", product(a, b) + 2)

// clang-format on

#define TEXT(kernel, result) kernel,
static const char *const kernels[] = {OPS(TEXT)};
enum { PER_KERNEL = COUNT_OF(kernels) / 2 };

static wide expected(size_t op, wide a, wide b, int width) {
    bit_facts facts = facts_of(a, width);
#define RESULT(kernel, result) result,
    return (wide[]){OPS(RESULT)}[op];
}

static const char *definition_of(jit_dtype type, size_t first) {
    const char *name = jit_dtype_name(type), *outputs = name, *values = kernels[first];
    for (size_t i = 1; i < PER_KERNEL; i++) {
        outputs = formatted("%s, %s", outputs, name);
        values = formatted("%s, %s", values, kernels[first + i]);
    }
    return formatted("f(a: %s, b: %s) -> (%s) { %s }", name, name, outputs, values);
}

static void check_type(jit_dtype type) {
    static const long double edges[] = {
        0,           1,           -1,          2,           -2,          3,       6,        -7,
        31,          32,          33,          63,          64,          100,     127,      -128,
        255,         32767,       65536,       16777217,    0x1p31L - 1, 0x1p31L, -0x1p31L, 0x1p32L,
        0x1p32L + 1, 0x1p53L + 1, 0x1p62L + 6, 0x1p63L - 1, 0x1p63L};
    enum { EDGES = COUNT_OF(edges), PAIRS = EDGES * EDGES };
    static long double inputs[2 * PAIRS], outputs[PER_KERNEL * PAIRS];
    size_t count = size_cap(PAIRS);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = value_of(type, code_of(type, edges[i % EDGES]));
        inputs[count + i] = value_of(type, code_of(type, edges[i / EDGES]));
    }
    for (size_t first = 0; first < COUNT_OF(kernels); first += PER_KERNEL) {
        run_values(kernel_of(definition_of(type, first), JIT_NO_DTYPE), inputs, outputs, count,
                   NULL);
        for (size_t i = 0; i < PER_KERNEL * count; i++) {
            long double a = inputs[i % count], b = inputs[count + i % count];
            size_t op = first + i / count;
            wide exact = expected(op, (wide)a, (wide)b, jit_dtype_size(type) == 8 ? 64 : 32);
            if (outputs[i] != value_of(type, (uint64_t)exact))
                cr_assert_fail("%s in %s at %.0Lf, %.0Lf: %.0Lf, not %.0Lf", kernels[op],
                               jit_dtype_name(type), a, b, outputs[i],
                               value_of(type, (uint64_t)exact));
        }
    }
}

Test(integers, signed_ops_are_exact_and_wrap) {
    check_type(JIT_I8);
    check_type(JIT_I32);
    check_type(JIT_I64);
}

Test(integers, unsigned_ops_are_exact_and_wrap) {
    check_type(JIT_U16);
    check_type(JIT_U32);
    check_type(JIT_U64);
}
