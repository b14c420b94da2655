#include "base/families.h"

#include "base/common.h"

#include <limits.h>

// Measured on an NVIDIA H100.
#define ANY_GPU(crossed)                                                                           \
    .vector_bytes = 16, .block_lanes = 256, .largest_block = 1024, .lanes_per_unit = 2048,         \
    .small_width = 4, .cached_bytes = 5, .most_unrolled_cost = 768,                                \
    .strided = {.short_axis = 64,                                                                  \
                .eighths_filled = {5, 3},                                                          \
                .long_axis = 8,                                                                    \
                .line_runs = 64,                                                                   \
                .many_runs = 1024},                                                                \
    .tile = {.passes = 2,                                                                          \
             .always_pays = 64,                                                                    \
             .vector_load = 2,                                                                     \
             .from = {{{1024, {7, 25}, {5, 12}}, {2048, {7, 25}, {8, 12}}},                        \
                      {{1024, {7, 45}, {5, 24}}, {4096, {12, 45}, {13, 24}}}},                     \
             .half_load = {4, 2},                                                                  \
             .uncached_b = {16, 32}},                                                              \
    .sweep = {.lane_elements = 32,                                                                 \
              .held_bytes = {128, 256},                                                            \
              .least_held = 4,                                                                     \
              .heavy_lanes = 512,                                                                  \
              .merged_lanes = 256,                                                                 \
              .least_stashed = 75,                                                                 \
              .most_unrolled_cost = 1600,                                                          \
              .most_recomputed = 4,                                                                \
              .reads_once = true,                                                                  \
              .narrowest_team = 4,                                                                 \
              .widest_team = 64,                                                                   \
              .better_fit = 85,                                                                    \
              .far_stride = 8,                                                                     \
              .crossed_columns = 32,                                                               \
              .crossed_rows = (crossed),                                                           \
              .gathered_each = 1,                                                                  \
              .block_lanes = 128,                                                                  \
              .group_lanes = 256,                                                                  \
              .column_lanes = 32,                                                                  \
              .resident_lanes = 1024,                                                              \
              .shared_overhead = 2048,                                                             \
              .split_below = {8, 1},                                                               \
              .longest_sum = 256,                                                                  \
              .finish_columns = 32,                                                                \
              .narrowest_finish = 8,                                                               \
              .finish_each = 8,                                                                    \
              .finish_blocks = 8}

#define GPU_TABLE .copy_cost = 32, .fewest = 1 << 19, .small_passes = 2

// Measured on an H100, and taken as it is for NVIDIA's other families.
static const tuning nvidia = {ANY_GPU(8),
                              .table = {GPU_TABLE, .instructions_per_byte = 11, .large_passes = 1},
                              .ragged_rows = {.shortest = 128, .least_load = 16}};

// Derived from the H100's: no AMD card has been timed, and bench/choices.c times the alternatives.
// AMD takes a wide access at any alignment. Its own libraries use non-temporal accesses, and keep
// several loads in flight in each lane. The instructions for a byte are the card's peak over the
// speed of its copy. Eight crossed rows would leave a SIMD as few as one wave.
#define AMD_GPU(instructions)                                                                      \
    {                                                                                              \
        ANY_GPU(4),                                                                                \
            .streams_past = 100,                                                                   \
            .table = {GPU_TABLE, .instructions_per_byte = (instructions), .large_passes = 4},      \
            .ragged_rows.shortest = 4                                                              \
    }
static const tuning amd = AMD_GPU(10), cdna4 = AMD_GPU(7);

// Measured on an AMD EPYC with AVX-512. One thread runs a block, and its lanes are a loop.
#define CPU_TILE                                                                                   \
    { .a.shortest = 8, .b.shortest = 5 }
static const tuning cpu = {
    .vector_width = 32, // enough 16-bit elements to fill the widest SIMD register
    .block_lanes = 128,
    .largest_block = 128,
    .lanes_per_unit = 256,
    .small_width = 4,
    .cached_bytes = 5,
    .most_unrolled_cost = UINT_MAX,
    .elements_per_thread = 1 << 18,
    .table = {.instructions_per_byte = 11,
              .copy_cost = 32,
              .fewest = 1 << 19,
              .small_passes = 1,
              .large_passes = 1},
    .ragged_rows = {.shortest = 4},
    .strided = {.long_axis = 8, .many_runs = UINT_MAX},
    .tile = {.passes = 1,
             .always_pays = 64,
             .vector_load = 2,
             .from = {{CPU_TILE, CPU_TILE}, {CPU_TILE, CPU_TILE}},
             .half_load = {4, 2},
             .uncached_b = {16, 32}},
    .sweep = {.lane_elements = 2048,
              .held_bytes = {8192},
              .most_unrolled_cost = UINT_MAX,
              .most_recomputed = 12,
              .narrowest_team = 1,
              .widest_team = 1,
              .far_stride = 8,
              .crossed_columns = 32,
              .crossed_rows = 4,
              .gathered_each = 16,
              .block_lanes = 1,
              .group_lanes = 1,
              .column_lanes = 32,
              .resident_lanes = 1,
              .block_elements = 1 << 14,
              .split_below = {1, 1},
              .longest_sum = 256,
              .finish_columns = 128,
              .narrowest_finish = 128,
              .finish_each = UINT_MAX,
              .finish_blocks = 8},
};

enum { KIB = 1 << 10, MIB = 1 << 20 };

enum {
    GCN = ACCESSES_UNALIGNED | MOVES_WITHIN_ROWS,
    CDNA2 = GCN | BROADCASTS_ROWS | PAIRS_F32,
    CDNA3 = CDNA2 | CONVERTS_FNUZ_F8,
    CDNA4 = CDNA2 | SWAPS_ROWS | MAXIMUM_KEEPS_NAN | CONVERTS_BF16 | CONVERTS_OCP_F8 |
            CONVERTS_F4_PAIRS,
    RDNA = ACCESSES_UNALIGNED | MOVES_WITHIN_ROWS | PERMUTES_ROWS,
    RDNA4 = RDNA | MAXIMUM_KEEPS_NAN | CONVERTS_OCP_F8,
    GFX1250 = RDNA4 | PAIRS_F32 | CONVERTS_BF16 | CONVERTS_F4_EIGHTS,
    AMPERE = MAXIMUM_KEEPS_NAN | CONVERTS_BF16,
    ADA = AMPERE | CONVERTS_OCP_F8,
};

// A GPU's wave, memory sizes and features are from its vendor's documents, or for AMD from LLVM's
// AMDGPU.td. That gives no size for gfx1250's cache, which is taken to be gfx1200's. The CPU's
// shared memory is about what stays in a core's own cache.
static const target_family families[] = {
    // clang-format off
    // back end    first   wave  shared     cache      features  tuning
    {BACKEND_HIP,  0,      64,   64 * KIB,  8 * MIB,   GCN,      &amd},
    {BACKEND_HIP,  0x90a,  64,   64 * KIB,  8 * MIB,   CDNA2,    &amd},
    {BACKEND_HIP,  0x90b,  64,   64 * KIB,  8 * MIB,   GCN,      &amd},
    {BACKEND_HIP,  0x940,  64,   64 * KIB,  256 * MIB, CDNA3,    &amd},
    {BACKEND_HIP,  0x950,  64,   160 * KIB, 256 * MIB, CDNA4,    &cdna4},
    {BACKEND_HIP,  0x1000, 32,   64 * KIB,  96 * MIB,  RDNA,     &amd},
    {BACKEND_HIP,  0x1200, 32,   64 * KIB,  64 * MIB,  RDNA4,    &amd},
    {BACKEND_HIP,  0x1250, 32,   320 * KIB, 64 * MIB,  GFX1250,  &cdna4},
    {BACKEND_HIP,  0x1260, 32,   64 * KIB,  64 * MIB,  RDNA4,    &amd},
    {BACKEND_CUDA, 0,      32,   48 * KIB,  6 * MIB,   0,        &nvidia},
    {BACKEND_CUDA, 0x80,   32,   160 * KIB, 40 * MIB,  AMPERE,   &nvidia},
    {BACKEND_CUDA, 0x86,   32,   48 * KIB,  6 * MIB,   AMPERE,   &nvidia},
    {BACKEND_CUDA, 0x89,   32,   48 * KIB,  72 * MIB,  ADA,      &nvidia},
    {BACKEND_CUDA, 0x90,   32,   227 * KIB, 50 * MIB,  ADA,      &nvidia},
    {BACKEND_CUDA, 0x120,  32,   48 * KIB,  96 * MIB,  ADA,      &nvidia},
    {BACKEND_CPU,  0,      32,   256 * KIB, 50 * KIB,  0,        &cpu},
    // clang-format on
};

const target_family *family_of(backend_kind backend, unsigned number) {
    const target_family *family = &families[COUNT_OF(families) - 1];
    while (family->backend != backend || family->first > number)
        family--;
    return family;
}
