#include "supply/source_job.h"

#include "base/hash.h"
#include "base/lines.h"
#include "supply/user_source.h"

#include <string.h>

// hipRTC's built-in header has what these declare. For NVRTC they map HIP's names to CUDA's.
static const char runtime_header[] =
    "#if defined(__CUDACC_RTC__) && !defined(__ballot)\n"
    "#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)\n"
    "#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)\n"
    "#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)\n"
    "#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)\n"
    "#define __any(predicate) __any_sync(__activemask(), predicate)\n"
    "#define __all(predicate) __all_sync(__activemask(), predicate)\n"
    "#define __ballot(predicate) __ballot_sync(__activemask(), predicate)\n"
    "#endif\n";

static const char half_header[] =
    "#if defined(__CUDACC_RTC__) && !defined(HIPJIT_HALF)\n"
    "#define HIPJIT_HALF\n"
    "typedef struct __half {\n"
    "    unsigned short bits;\n"
    "    __half() = default;\n"
    "    __device__ __half(float f) { asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(bits) : \"f\"(f)); "
    "}\n"
    "    __device__ operator float() const {\n"
    "        float f;\n"
    "        asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(f) : \"h\"(bits));\n"
    "        return f;\n"
    "    }\n"
    "} half;\n"
    "__device__ inline __half __float2half(float f) { return f; }\n"
    "__device__ inline float __half2float(__half h) { return h; }\n"
    "#endif\n";

// The system's own disagrees with the built-in header about int64_t.
static const char integer_header[] =
    "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
    "typedef short int16_t; typedef unsigned short uint16_t;\n"
    "typedef int int32_t; typedef unsigned uint32_t;\n"
    "typedef long long int64_t; typedef unsigned long long uint64_t;\n";

static const named_header usual_headers[] = {
    {"hip/hip_runtime.h", runtime_header}, {"hip/hip_fp16.h", half_header},
    {"hip/hip_bfloat16.h", "\n"},          {"stdint.h", integer_header},
    {"cstdint", integer_header},
};

// Raise this when a change here or in the worker would compile the same source differently.
enum { PREPARATION_VERSION = 2 };

// With these the compiler looks for headers nowhere on disk, and its output is repeatable.
static const char *const sealing_options[BACKEND_CPU] = {"-nostdinc", "--no-source-include"};
static const char *const hip_hints[] = {"-fuse-cuid=none"};

jit_status source_job_check_target(const target *t) {
    if (t->backend != BACKEND_CPU)
        return JIT_OK;
    return fail(JIT_ERROR_DEVICE,
                "HIP source needs a GPU back end, hip or cuda; the CPU back end cannot run it");
}

// Adds the contents to `whole`, which it frees, and gives a copy; NULL without memory. Messages and
// __FILE__ then have this name, not that of a temporary file.
static const char *named_text(arena *a, text *whole, const char *name, const char *suffix,
                              const char *contents) {
    text_format(whole, "#line 1 \"%s%s\"\n%s", name, suffix, contents);
    const char *copy = whole->failed ? NULL : arena_copy(a, text_slice(whole));
    text_free(whole);
    return copy;
}

// As an option, -DT=float would rewrite the templates of the built-in header. So a macro is defined
// after that header, unless its name shows that it is meant for it.
static bool define_in_source(const char *option, text *source) {
    bool defines = starts_with_any(option, "-D");
    if ((!defines && !starts_with_any(option, "-U")) || !option[2] ||
        starts_with_any(option + 2, "_ HIP OCML CUDA NDEBUG"))
        return false;
    const char *name = option + 2, *value = name + strcspn(name, "=\r\n");
    slice shown = {name, (size_t)(value - name)};
    value = !defines ? "" : *value == '=' ? value + 1 : "1";
    text_format(source, "#line 1 \"<options>\"\n#%s %.*s %.*s\n\n", defines ? "define" : "undef",
                SLICE_ARGS(shown), (int)strcspn(value, "\r\n"), value);
    return true;
}

static bool has_header(const jit_source_code *code, const char *name) {
    for (size_t i = 0; i < code->header_count; i++)
        if (strcmp(code->headers[i].name, name) == 0)
            return true;
    return false;
}

static jit_status set_headers(const jit_source_code *code, arena *a, compile_job *job) {
    named_header *headers =
        arena_alloc(a, code->header_count * sizeof *headers + sizeof usual_headers);
    if (!headers)
        return fail_memory();
    size_t count = 0;
    for (; count < code->header_count; count++) {
        const jit_header *given = &code->headers[count];
        headers[count] =
            (named_header){given->name, named_text(a, &(text){0}, given->name, "", given->text)};
        if (!headers[count].text)
            return fail_memory();
    }
    for (size_t i = 0; i < COUNT_OF(usual_headers); i++)
        if (!has_header(code, usual_headers[i].name))
            headers[count++] = usual_headers[i];
    job->headers = headers;
    job->header_count = count;
    return JIT_OK;
}

jit_status source_job_describe(slice bytes, arena *a, compile_job *job) {
    TRY(source_job_check_target(&job->target));
    jit_source_code code;
    TRY(user_source_read(bytes, a, &code));
    const char **options = arena_alloc(a, (code.option_count + 1) * sizeof *options);
    if (!options)
        return fail_memory();
    job->options = options;
    job->option_count = 0;
    options[job->option_count++] = sealing_options[job->target.backend];
    text source = {0};
    for (size_t i = 0; i < code.option_count; i++)
        if (!define_in_source(code.options[i], &source))
            options[job->option_count++] = code.options[i];
    if (!(job->source = named_text(a, &source, code.entry, ".hip", code.text)))
        return fail_memory();
    job->hints = hip_hints;
    job->hint_count = job->target.backend == BACKEND_HIP ? COUNT_OF(hip_hints) : 0;
    job->user_entry = code.entry;
    return set_headers(&code, a, job);
}

void source_job_recipe(backend_kind backend, text *recipe) {
    uint64_t headers = PREPARATION_VERSION;
    for (size_t i = 0; i < COUNT_OF(usual_headers); i++)
        headers = hash_bytes(slice_of(usual_headers[i].text), headers);
    text_format(recipe, "%016jx %s", (uintmax_t)headers,
                backend == BACKEND_CPU ? "" : sealing_options[backend]);
}
