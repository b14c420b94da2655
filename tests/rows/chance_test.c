// Random numbers, against Philox4x32-10 as its authors define it.
#include "rows/arrays.h"

#include <string.h>

TestSuite(chance, .init = sandbox_enter, .fini = sandbox_leave);

static void philox(uint32_t counter[4], uint64_t key) {
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = 0xD2511F53ULL * counter[0], second = 0xCD9E8D57ULL * counter[2];
        counter[0] = (uint32_t)(second >> 32) ^ counter[1] ^ ((uint32_t)key + round * 0x9E3779B9);
        counter[1] = (uint32_t)second;
        counter[2] =
            (uint32_t)(first >> 32) ^ counter[3] ^ ((uint32_t)(key >> 32) + round * 0xBB67AE85);
        counter[3] = (uint32_t)first;
    }
}

static uint32_t bits_at(uint64_t seed, int64_t index) {
    uint32_t counter[4] = {(uint32_t)(index / 4), (uint32_t)(index / 4 >> 32)};
    philox(counter, seed);
    return counter[index % 4];
}

// The known answers are those of Random123's kat_vectors.
Test(chance, the_reference_gives_the_published_answers) {
    struct {
        uint64_t key;
        uint32_t counter[4], answer[4];
    } known[] = {
        {0, {0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {UINT64_MAX, {~0U, ~0U, ~0U, ~0U}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {0x299f31d0a4093822,
         {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        philox(known[i].counter, known[i].key);
        cr_assert(memcmp(known[i].counter, known[i].answer, sizeof known[i].answer) == 0);
    }
}

static array bits_for(shape s, uint64_t seed, const array *row_seeds) {
    array bits = array_filled(U32, s, 0);
    int64_t n = s.extents[s.rank - 1];
    for (int64_t i = 0; i < bits.count; i++)
        bits.at[i] = row_seeds ? bits_at((uint64_t)row_seeds->at[i / n], i % n) : bits_at(seed, i);
    return bits;
}

static void bits_follow_the_index_alone(unsigned wave) {
    const uint64_t seed = 0x299f31d0a4093822;
    array seeds = ROW(U64, 0, UINT64_MAX, 7);
    for (int pairs = 0; pairs < 2; pairs++) {
        const char *kernel =
            formatted("f(x: %s, seeds: u64 per row; seed: u64) { a, b = %s(x + random_bits(seed)); "
                      "%s(a, b), x + random_bits(seeds), a*0 + random_bits(seed) }",
                      wave == 64 ? "u64" : "u32", pairs ? "pairs" : "halves",
                      pairs ? "interleave" : "concat");
        for (int64_t n = 2; n < 3000; n = n * 3 + 4 * (n % 4 != 0) - 2 * (n > 100)) {
            request r = {{array_filled(wave == 64 ? U64 : U32, SHAPE(3, n), 0), seeds},
                         .scalars = {jit_unsigned(seed)},
                         .placing = TRANSPOSED};
            results got = launch_text(kernel, r);
            expect_array(kernel, got.at[0], bits_for(SHAPE(3, n), seed, NULL), 0);
            expect_array(kernel, got.at[1], bits_for(SHAPE(3, n), 0, &seeds), 0);
            expect_array(kernel, got.at[2], bits_for(SHAPE(3, n / 2), seed, NULL), 0);
        }
    }
}
TEST_WITH_WAVES(chance, bits_follow_the_index_alone)

Test(chance, uniform_and_normal_follow_from_the_bits) {
    request r = {{array_filled(F32, SHAPE(4, 1024), 0)}, .scalars = {jit_unsigned(0)}};
    results got = launch_text(
        "f(x; seed: u64) { random_bits(seed), uniform(seed), normcdf(normal(seed)) }", r);
    cr_expect(got.at[0].at[0] == 0x6627e8d5 && got.at[0].at[3] == 0x9b00dbd8);
    array wanted = bits_for(r.inputs[0].shape, 0, NULL);
    expect_array("random_bits", got.at[0], wanted, 0);
    for (int64_t i = 0; i < wanted.count; i++)
        wanted.at[i] = (floorl(wanted.at[i] / 512) + 0.5) / (1 << 23);
    expect_array("uniform", got.at[1], wanted, 0);
    expect_array("normal", got.at[2], wanted, 1e-6);
}

Test(chance, dropout_differs_by_seed_and_repeats_in_its_gradient) {
    const char *kernel = "f(x; p, seed: u64) { uniform(seed) < p ? 0 : x }";
    array ones = array_filled(BF16, SHAPE(65536), 1), kept[2];
    request r = {{ones}, .scalars = {jit_real(0.25)}};
    for (int i = 0; i < 2; i++) {
        r.scalars[1] = jit_unsigned((uint64_t)i + 1);
        kept[i] = launch_text(kernel, r).at[0];
    }
    long double counts[2] = {0}, agreeing = 0;
    for (int64_t i = 0; i < ones.count; i++) {
        counts[0] += kept[0].at[i], counts[1] += kept[1].at[i];
        agreeing += kept[0].at[i] == kept[1].at[i];
    }
    // Four standard deviations.
    cr_expect(fabsl(counts[0] - 49152) < 444 && fabsl(counts[1] - 49152) < 444);
    cr_expect(fabsl(agreeing - 40960) < 496);
    r.inputs[1] = ones;
    expect_array("the gradient", launch_text(formatted("backward %s", kernel), r).at[0], kept[1],
                 0);
}

Test(chance, gumbel_sampling_follows_the_softmax) {
    enum { ROWS = 8000 };
    array seeds = array_filled(U64, SHAPE(ROWS), 0);
    for (int i = 0; i < ROWS; i++)
        seeds.at[i] = i;
    request r = {{ARRAY(F32, SHAPE(1, 3), 0, 2 * logl(3), -INFINITY), seeds},
                 .scalars = {jit_real(2)}};
    array picks = launch_text("sample(x, seed: u64 per row; t) -> i64 "
                              "{ argmax(x/t - log(-log(uniform(seed)))) }",
                              r)
                      .at[0];
    int counts[3] = {0};
    for (int i = 0; i < ROWS; i++)
        counts[(int)picks.at[i]]++;
    cr_expect(fabs(counts[1] - 0.75 * ROWS) < 155 && counts[2] == 0, "%d", counts[1]);
}
