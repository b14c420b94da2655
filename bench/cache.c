// The time of a cache hit among 100 entries and among 100,000, in turns.
#include "cache/cache.h"
#include "base/files.h"
#include "base/stamp.h"
#include "timing.h"

#include <string.h>

enum { FEW = 100, MANY = 100000, CODE_SIZE = 5000, HITS = 5000 };

typedef struct {
    settings settings;
    cache cache;
    int entries;
    double samples[HITS];
} filled;

typedef struct {
    char kernel[80];
    cache_key key;
} numbered;

static const cache_key *key_number(numbered *n, int number) {
    static const target gfx942 = {.name = "gfx942"};
    snprintf(n->kernel, sizeof n->kernel, "k(x0: f16) -> (f16) { t2 = x0 + %d; t2 }", number);
    n->key = (cache_key){slice_of(n->kernel), "dense", &gfx942, 1, "recipe", n->kernel};
    return &n->key;
}

// Each entry has a module of its own, and a real stamp to check.
static void fill(filled *f, const char *folder, const char *stamp, arena *a) {
    text path = {0};
    text_format(&path, "%s/%d", folder, f->entries);
    // So large that no hit has to move its module to the front.
    jit_options options = {.cache_dir = path.data, .cache_limit = "8G"};
    REQUIRE(settings_load(&f->settings, &options, a) == JIT_OK);
    REQUIRE(cache_init(&f->cache, &f->settings, a) == JIT_OK);
    static char code[CODE_SIZE];
    for (int i = 0; i < f->entries; i++) {
        numbered n;
        memcpy(code, &i, sizeof i);
        keyed_module module = {key_number(&n, i), 1, {code, sizeof code}, stamp};
        REQUIRE(cache_store(&f->cache, &module) == JIT_OK);
    }
    text_free(&path);
}

static double time_hit(const filled *f, int turn) {
    numbered n;
    const cache_key *key = key_number(&n, (int)(turn * 7919L % f->entries));
    text code = {0};
    double start = clock_now();
    REQUIRE(cache_find(&f->cache, key, &code, NULL));
    double seconds = clock_now() - start;
    text_free(&code);
    return seconds;
}

int main(void) {
    static filled caches[] = {{.entries = FEW}, {.entries = MANY}};
    char folder[] = "/tmp/hipjit-bench-XXXXXX";
    REQUIRE(mkdtemp(folder));
    arena a = {0};
    text stamp = {0};
    stamp_add(&stamp, "/proc/self/exe");
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        fill(&caches[i], folder, stamp.data, &a);
    for (int turn = 0; turn < HITS; turn++)
        for (size_t i = 0; i < COUNT_OF(caches); i++)
            caches[i].samples[turn] = time_hit(&caches[i], turn);

    double medians[COUNT_OF(caches)];
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        medians[i] = quantile(caches[i].samples, HITS, 0.5);
        printf("among %6d entries: median %.0f us, 99th percentile %.0f us\n", caches[i].entries,
               medians[i] * 1e6, quantile(caches[i].samples, HITS, 0.99) * 1e6);
    }
    printf("ratio of medians: %.2f\n", medians[1] / medians[0]);
    folder_remove(folder);
    text_free(&stamp);
    arena_free(&a);
    return 0;
}
