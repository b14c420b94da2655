#include "base/target.h"

#include "base/lines.h"

#include <stdlib.h>
#include <string.h>

const char *const backend_names[BACKEND_COUNT] = {"hip", "cuda", "cpu"};

// A level, not "native", so that stored code serves every host of that level and no other.
static const char *host_cpu(void) {
#if defined(__x86_64__)
    bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
              __builtin_cpu_supports("bmi2");
    bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return v4 ? "x86-64-v4" : v3 ? "x86-64-v3" : "x86-64";
#elif defined(__aarch64__)
    return "armv8-a";
#else
#error "hipjit runs on x86-64 and AArch64"
#endif
}

static const char *skip_feature(const char *at, const char *feature) {
    size_t size = strlen(feature);
    bool present = strncmp(at, feature, size) == 0 && (at[size] == '+' || at[size] == '-');
    return present ? at + size + 1 : at;
}

static bool describe_amd(target *t) {
    const char *number = t->name + 3;
    size_t digits = strspn(number, "0123456789abcdef");
    t->backend = BACKEND_HIP;
    t->family = family_of(BACKEND_HIP, (unsigned)strtoul(number, NULL, 16));
    // Early silicon of a processor can be one of its own, with this suffix.
    const char *rest = number + digits;
    rest += starts_with_any(rest, "-strict") ? strlen("-strict") : 0;
    return (digits == 3 || digits == 4) && !*skip_feature(skip_feature(rest, ":sramecc"), ":xnack");
}

static bool describe_nvidia(target *t) {
    const char *number = t->name + 3;
    size_t digits = strspn(number, "0123456789");
    t->backend = BACKEND_CUDA;
    t->family = family_of(BACKEND_CUDA, (unsigned)strtoul(number, NULL, 16));
    return (digits == 2 || digits == 3) && !number[digits];
}

static bool describe_cpu(target *t) {
    if (strcmp(t->name, "cpu") == 0)
        memcpy(t->name, host_cpu(), strlen(host_cpu()) + 1);
    t->backend = BACKEND_CPU;
    t->family = family_of(BACKEND_CPU, 0);
    for (slice rest = slice_of("x86-64 x86-64-v3 x86-64-v4 armv8-a"), n;
         slice_next(&rest, ' ', &n);)
        if (slice_is(n, t->name))
            return true;
    return false;
}

jit_status target_parse(slice name, target *t) {
    name = slice_trim(name);
    *t = (target){0};
    for (size_t i = 0; name.size < sizeof t->name && i < name.size; i++) {
        char c = name.data[i];
        t->name[i] = (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
    }
    bool valid = strncmp(t->name, "gfx", 3) == 0   ? describe_amd(t)
                 : strncmp(t->name, "sm_", 3) == 0 ? describe_nvidia(t)
                                                   : describe_cpu(t);
    if (valid)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT,
                "unknown target '%.*s': a target looks like gfx942, gfx90a:sramecc+:xnack-, sm_90 "
                "or cpu",
                (int)MIN(name.size, 60), name.data);
}
