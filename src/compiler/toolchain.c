#include "compiler/toolchain.h"

#include "base/library.h"
#include "build_config.h"

#include <limits.h>
#include <string.h>

const library_search toolchain_searches[BACKEND_COUNT] = {
    // Up to ROCm 5.2, hipRTC is part of the runtime.
    [BACKEND_HIP] =
        {"hipRTC", "libhiprtc.so.7 libhiprtc.so.6 libhiprtc.so.5 libhiprtc.so libamdhip64.so.5",
         ROCM_PLACES, ROCM_KIN,
         "install ROCm (or conda-forge's hip-runtime-amd) and set ROCM_PATH to it, or set "
         "HIPJIT_HIPRTC to the library"},
    [BACKEND_CUDA] = {"NVRTC", "libnvrtc.so.13 libnvrtc.so.12 libnvrtc.so",
                      "$CUDA_PATH $CUDA_HOME /usr/local/cuda loaded loader", "libnvrtc.so",
                      "install the CUDA toolkit, 12 or later, or set HIPJIT_NVRTC to the library"},
    [BACKEND_CPU] = {"C compiler", .advice = "install gcc or clang as cc, or set HIPJIT_CC to one"},
};

const char *toolchain_named(const settings *s, backend_kind backend) {
    const char *named[BACKEND_COUNT] = {s->named.hiprtc, s->named.nvrtc, s->named.cc};
    return named[backend];
}

static void add_program(const char *named, text *lines) {
    text places = {0};
    char path[PATH_MAX];
    const char *name = named ?: "cc";
    if (!strchr(name, '/'))
        program_places(name, &places);
    text_format(lines, "%s\t%s\n", program_find(text_slice(&places), path) ? path : name,
                named ? "HIPJIT_CC names it" : "it is the first on PATH");
    text_free(&places);
}

void toolchain_candidates(const settings *s, backend_kind backend, bool all, text *lines) {
    const char *named = toolchain_named(s, backend);
    if (backend == BACKEND_CPU)
        add_program(named, lines);
    else if (named)
        text_format(lines, "%s\tHIPJIT_%sRTC names it\n", named,
                    backend == BACKEND_HIP ? "HIP" : "NV");
    else
        search_copies(&toolchain_searches[backend], all, lines);
}

void toolchain_locate(const settings *s, backend_kind backend, text *compiler) {
    text lines = {0};
    toolchain_candidates(s, backend, false, &lines);
    text_append(compiler, text_string(&lines), strcspn(text_string(&lines), "\t"));
    compiler->failed |= lines.failed;
    text_free(&lines);
}

typedef struct {
    const char *text;
    enum {
        ALWAYS,
        IF_PAIRED_MATHS,
        UNLESS_DEVICE_LIBRARY,
        UNLESS_FULL_OPTIMIZER,
        IF_OPTIMIZED_FULLY,
        UNLESS_UNALIGNED
    } when;
    bool is_hint;
} option;

// Contraction is off everywhere, so that an input gives the same bits in every variant.
static const option options[BACKEND_COUNT][MOST_OPTIONS] = {
    [BACKEND_HIP] =
        {
            {"-fslp-vectorize", IF_PAIRED_MATHS},
            // It would gather the lane masks of comparisons in vector registers.
            {"-mllvm", IF_PAIRED_MATHS},
            {"-slp-vectorize-hor=0", IF_PAIRED_MATHS},
            // The templates say what to unroll and inline, so a higher level, or strength
            // reduction, costs half as much time again and saves no instruction.
            {"-O1"},
            {"-O2", IF_OPTIMIZED_FULLY},
            {"-Xclang=-target-feature", UNLESS_UNALIGNED},
            {"-Xclang=-unaligned-access-mode", UNLESS_UNALIGNED},
            {"-mllvm"},
            {"-disable-lsr"},
            {"-ffp-contract=off"},
            {"-fno-strict-aliasing"},
            {"-w"},
            {"-nogpuinc"},
            {"-nogpulib", UNLESS_DEVICE_LIBRARY},
            {"--hiprtc-no-builtin-header", .is_hint = true}, // saves most of a compile
            {"-fuse-cuid=none", .is_hint = true},            // makes the output repeatable
        },
    [BACKEND_CUDA] =
        {
            {"--fmad=false"},
            {"-w"},
            {"--minimal", .is_hint = true},
            {"--no-cache", .is_hint = true}, // NVRTC would start the driver to reach its cache
            {"--Ofast-compile=min", UNLESS_FULL_OPTIMIZER, .is_hint = true}, // saves a sixth
        },
    [BACKEND_CPU] =
        {
            {"-O2"},
            {"-ftree-vectorize"},
            {"-fpeel-loops"},
            {"-ffp-contract=off"},
            {"-fno-math-errno"},
            {"-fno-trapping-math"},
            {"-fno-strict-aliasing"},
            {"-w"},
#if defined(__x86_64__)
            {"-mprefer-vector-width=512"},
#endif
#if defined(SANITIZERS)
            {"-fsanitize=" SANITIZERS},
            {"-fno-sanitize-recover=all"},
            {"-O1"},
#endif
        },
};

void toolchain_set_options(compile_job *job, source_needs needs, option_lists *lists) {
    const target_family *family = job->target.family;
    const bool holds[] = {[ALWAYS] = true,
                          [IF_PAIRED_MATHS] = needs.paired_maths && family->features & PAIRS_F32,
                          [IF_OPTIMIZED_FULLY] = family->tuning->optimizes_fully,
                          [UNLESS_UNALIGNED] = !(family->features & ACCESSES_UNALIGNED),
                          [UNLESS_DEVICE_LIBRARY] = !needs.device_library,
                          [UNLESS_FULL_OPTIMIZER] = !needs.full_optimizer};
    job->options = lists->options;
    job->hints = lists->hints;
    job->option_count = job->hint_count = 0;
    const option *all = options[job->target.backend];
    for (size_t i = 0; i < MOST_OPTIONS && all[i].text; i++) {
        if (!holds[all[i].when])
            continue;
        if (all[i].is_hint)
            lists->hints[job->hint_count++] = all[i].text;
        else
            lists->options[job->option_count++] = all[i].text;
    }
}

void toolchain_list_options(backend_kind backend, text *out) {
    for (size_t i = 0; i < MOST_OPTIONS && options[backend][i].text; i++)
        text_format(out, " %s", options[backend][i].text);
}
