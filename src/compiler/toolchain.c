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

void toolchain_set_options(compile_job *job, source_needs needs) {
    // Contraction is off everywhere, so that an input gives the same bits in every variant.
    // The templates say what to unroll and inline, so for HIP a higher level, or strength
    // reduction, costs half as much time again and saves no instruction. The first of HIP's is
    // only for f32 results, and the last is dropped when the source calls the device library.
    static const char *const hip[] = {
        "-fslp-vectorize",      "-O1", "-mllvm",    "-disable-lsr", "-ffp-contract=off",
        "-fno-strict-aliasing", "-w",  "-nogpuinc", "-nogpulib"};
    static const char *const cuda[] = {"--fmad=false", "-w"};
    static const char *const cpu[] = {
        "-O2",
        "-ftree-vectorize",
        "-fpeel-loops",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-fno-strict-aliasing",
        "-w",
#if defined(__x86_64__)
        "-mprefer-vector-width=512",
#endif
#if defined(SANITIZERS)
        ("-fsanitize=" SANITIZERS),
        "-fno-sanitize-recover=all",
        "-O1",
#endif
    };
    // Skipping the built-in header saves most of a compile; a fixed ID makes the output repeatable.
    static const char *const hip_hints[] = {"--hiprtc-no-builtin-header", "-fuse-cuid=none"};
    // NVRTC would otherwise declare more, and start the driver to reach its own cache. The last
    // saves a sixth of a compile, but is dropped when the source needs the full optimizer.
    static const char *const cuda_hints[] = {"--minimal", "--no-cache", "--Ofast-compile=min"};

    switch (job->target.backend) {
    case BACKEND_HIP:
        job->options = hip + !needs.paired_maths;
        job->option_count = COUNT_OF(hip) - !needs.paired_maths - needs.device_library;
        job->hints = hip_hints;
        job->hint_count = COUNT_OF(hip_hints);
        break;
    case BACKEND_CUDA:
        job->options = cuda;
        job->option_count = COUNT_OF(cuda);
        job->hints = cuda_hints;
        job->hint_count = COUNT_OF(cuda_hints) - needs.full_optimizer;
        break;
    default:
        job->options = cpu;
        job->option_count = COUNT_OF(cpu);
    }
}
