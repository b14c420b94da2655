// Prewarming against stock hipRTC: the same source, one variant at a time, with the built-in header
// and default options.
//
//     prewarm MANIFEST [TARGET [STEP]]
//
// With a STEP, the stock side compiles one variant in every STEP, and its time is scaled up.
#include "base/files.h"
#include "deploy/manifest.h"
#include "plan/variants.h"
#include "stock_hiprtc.h"

#include <sched.h>

enum { ROUNDS = 2 };

// Workers inherit this.
static void use_cores(const cpu_set_t *allowed, int count) {
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&chosen) < count; cpu++)
        if (CPU_ISSET(cpu, allowed))
            CPU_SET(cpu, &chosen);
    REQUIRE(CPU_COUNT(&chosen) == count && sched_setaffinity(0, sizeof chosen, &chosen) == 0);
}

static double time_prewarm(const char *path, const target *t) {
    char folder[] = "/tmp/hipjit-bench-XXXXXX";
    REQUIRE(mkdtemp(folder));
    double start = clock_now();
    jit_context *c = jit_context_create(&(jit_options){.cache_dir = folder, .packs = ""});
    REQUIRE(c && !jit_prewarm_in(c, &(jit_prewarm_options){.manifest = path, .targets = t->name}));
    jit_context_destroy(c);
    double seconds = clock_now() - start;
    folder_remove(folder);
    return seconds;
}

static double time_stock(const manifest *m, const target *t, size_t step, size_t *variants) {
    stock_hiprtc stock = stock_open(t);
    double seconds = 0;
    size_t timed = 0;
    for (size_t i = 0; i < m->count; i++) {
        code_request requests[VARIANT_COUNT];
        size_t count = manifest_requests(&m->kernels[i], t, requests);
        for (const code_request *r = requests; r < requests + count; r++) {
            if (++*variants % step)
                continue;
            text source = {0};
            REQUIRE(r->program && !variant_emit(r->program, t, r->variant, &source, NULL));
            seconds += stock_time(&stock, source.data);
            timed++;
            text_free(&source);
        }
    }
    printf("stock hipRTC: %zu of %zu variants timed, %.1f ms each\n", timed, *variants,
           seconds / (double)timed * 1e3);
    return seconds / (double)timed * (double)*variants;
}

// Each kernel by itself, with all its variants in one module. Gives the number of lines.
static size_t report_worst(const manifest *m, const target *t) {
    jit_context *c = context_without_cache();
    const manifest_kernel *worst = m->kernels;
    double longest = 0;
    size_t lines = 0;
    for (const manifest_kernel *k = m->kernels; k < m->kernels + m->count; k++) {
        code_request requests[VARIANT_COUNT];
        double seconds = time_compile(c, requests, manifest_requests(k, t, requests));
        if (k > m->kernels && seconds > longest) // the first also starts the worker
            worst = k, longest = seconds;
        lines += k == m->kernels || k->line != k[-1].line;
    }
    printf("worst kernel, compiled alone: %s %s, %.0f ms\n",
           worst->dtype ? types[worst->dtype].name : "", worst->text.data, longest * 1e3);
    jit_context_destroy(c);
    return lines;
}

int main(int argc, char **argv) {
    size_t step = argc > 3 ? strtoul(argv[3], NULL, 10) : 1, variants = 0;
    if (argc < 2 || !step) {
        fputs("usage: prewarm MANIFEST [TARGET [STEP]]\n", stderr);
        return 2;
    }
    manifest m = {0};
    target t;
    cpu_set_t allowed;
    REQUIRE(!manifest_read(&m, argv[1]) && m.count);
    REQUIRE(!target_parse(slice_of(argc > 2 ? argv[2] : "gfx942"), &t));
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);

    double mean[3] = {0}; // by the number of cores
    for (int run = 0; run < 2 * ROUNDS; run++) {
        use_cores(&allowed, 1 + run % 2);
        mean[1 + run % 2] += time_prewarm(argv[1], &t) / ROUNDS;
    }
    use_cores(&allowed, 1);
    double stock = time_stock(&m, &t, step, &variants);
    size_t lines = report_worst(&m, &t);
    printf("%zu lines, %zu kernels, %zu variants for %s\n", lines, m.count, variants, t.name);
    printf("stock, one core:    %6.2f s\n", stock);
    printf("prewarm, one core:  %6.2f s, %.1fx stock; %.0f ms a line, %.1f ms a variant\n", mean[1],
           stock / mean[1], mean[1] / (double)lines * 1e3, mean[1] / (double)variants * 1e3);
    printf("prewarm, two cores: %6.2f s, %.2fx one core\n", mean[2], mean[1] / mean[2]);
    manifest_free(&m);
    return 0;
}
