#include "compiler/toolchain.h"

#include "build_config.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

const library_search toolchain_searches[BACKEND_COUNT] = {
    // Up to ROCm 5.2, hipRTC is part of the runtime.
    [BACKEND_HIP] =
        {"hipRTC", "libhiprtc.so.7 libhiprtc.so.6 libhiprtc.so.5 libhiprtc.so libamdhip64.so.5",
         "ROCM_PATH", ROCM_ROOTS,
         "install ROCm (or conda-forge's hip-runtime-amd) and set ROCM_PATH to it, or set "
         "HIPJIT_HIPRTC to the library"},
    [BACKEND_CUDA] = {"NVRTC", "libnvrtc.so.13 libnvrtc.so.12 libnvrtc.so", "CUDA_PATH CUDA_HOME",
                      "/usr/local/cuda",
                      "install the CUDA toolkit, 12 or later, or set HIPJIT_NVRTC to the library"},
    [BACKEND_CPU] = {"C compiler", .advice = "install gcc or clang as cc, or set HIPJIT_CC to one"},
};

static const char *named_compiler(const settings *s, backend_kind backend) {
    const char *named[BACKEND_COUNT] = {s->named.hiprtc, s->named.nvrtc, s->named.cc};
    return named[backend] ? named[backend] : backend == BACKEND_CPU ? "cc" : NULL;
}

void toolchain_places(const settings *s, backend_kind backend, text *places) {
    const char *named = named_compiler(s, backend);
    if (!named)
        library_places(&toolchain_searches[backend], places);
    else if (backend == BACKEND_CPU && !strchr(named, '/'))
        program_places(named, places);
    else
        text_format(places, "%s\n", named);
}

static void locate_program(const settings *s, text *compiler) {
    text places = {0};
    toolchain_places(s, BACKEND_CPU, &places);
    char path[PATH_MAX];
    bool found = program_find(text_slice(&places), path);
    text_add(compiler, found ? path : named_compiler(s, BACKEND_CPU));
    text_free(&places);
}

void toolchain_locate(const settings *s, backend_kind backend, text *compiler) {
    const library_search *search = &toolchain_searches[backend];
    if (backend == BACKEND_CPU) {
        locate_program(s, compiler);
    } else if (named_compiler(s, backend)) {
        text_add(compiler, named_compiler(s, backend));
    } else {
        library_candidates(search, compiler);
        // With no installation in sight, a copy that the program brought along will do, as
        // PyTorch's.
        void *loaded = strchr(text_string(compiler), '/') ? NULL : library_loaded(search);
        if (loaded) {
            text_truncate(compiler, 0);
            text_add(compiler, library_path(loaded));
            dlclose(loaded);
        }
    }
}

typedef struct {
    const char *text;
    enum { ALWAYS, IF_PAIRED_MATHS, UNLESS_DEVICE_LIBRARY, UNLESS_FULL_OPTIMIZER } when;
    bool is_hint;
} option;

// Contraction is off everywhere, so that an input gives the same bits in every variant.
static const option options[BACKEND_COUNT][MOST_OPTIONS] = {
    [BACKEND_HIP] =
        {
            {"-fslp-vectorize", IF_PAIRED_MATHS},
            // The templates say what to unroll and inline, so a higher level, or strength
            // reduction, costs half as much time again and saves no instruction.
            {"-O1"},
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
    const bool holds[] = {[ALWAYS] = true,
                          [IF_PAIRED_MATHS] = needs.paired_maths,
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
