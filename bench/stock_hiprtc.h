// The two sides of a comparison of compile times: hipRTC called directly, and hipjit.
#pragma once

#include "base/library.h"
#include "compiler/rtc_symbols.h"
#include "compiler/toolchain.h"
#include "jit/context.h"
#include "timing.h"

#include <dlfcn.h>

typedef void *rtc_program;

typedef struct {
#define FIELD(field, hip_name, cuda_name, parameters) int(*field) parameters;
    RTC_SYMBOLS(FIELD)
#undef FIELD
    char target_option[80];
} stock_hiprtc;

static inline jit_context *context_without_cache(void) {
    jit_context *c = jit_context_create(&(jit_options){.cache_limit = "0"});
    REQUIRE(c);
    return c;
}

static inline double stock_time(const stock_hiprtc *stock, const char *source) {
    double start = clock_now();
    rtc_program program = NULL;
    REQUIRE(stock->create(&program, source, "kernel.hip", 0, NULL, NULL) == 0);
    REQUIRE(stock->compile(program, 1, (const char *[]){stock->target_option}) == 0);
    stock->destroy(&program);
    return clock_now() - start;
}

// An f16 op of x, written the usual way.
static inline void stock_write_usual(text *source, const char *maths) {
    text_format(source,
                "extern \"C\" __global__ void op(__half *out, const __half *in, size_t n) {\n"
                "    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
                "    if (i < n) { float x = __half2float(in[i]); out[i] = __float2half(%s); }\n"
                "}\n",
                maths);
}

// The library that hipjit would use.
static inline stock_hiprtc stock_load(const target *t) {
    setenv("AMD_COMGR_CACHE", "0", 1);
    jit_context *c = context_without_cache();
    text compiler = {0};
    toolchain_locate(&c->settings, BACKEND_HIP, &compiler);
    void *library = dlopen(text_string(&compiler), RTLD_LAZY);
    REQUIRE(library);
    text_free(&compiler);
    jit_context_destroy(c);
    stock_hiprtc stock;
#define BIND(field, hip_name, cuda_name, parameters)                                               \
    REQUIRE(LIBRARY_BIND(library, #hip_name, stock.field));
    RTC_SYMBOLS(BIND)
#undef BIND
    snprintf(stock.target_option, sizeof stock.target_option, "--offload-arch=%s", t->name);
    return stock;
}

// The same, already warm.
static inline stock_hiprtc stock_open(const target *t) {
    stock_hiprtc stock = stock_load(t);
    stock_time(&stock, "extern \"C\" __global__ void k() {}");
    return stock;
}

static inline double time_compile(jit_context *c, const code_request *requests, size_t count) {
    text code = {0};
    double start = clock_now();
    REQUIRE(supply_compile(&c->supply, NULL, requests, count, &code) == JIT_OK);
    double seconds = clock_now() - start;
    text_free(&code);
    return seconds;
}
