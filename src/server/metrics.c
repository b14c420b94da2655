#include "server/metrics.h"

#include "supply/fetch.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    size_t offset;
    const char *type, *meaning;
} field;

#define NUMBER(name, type, meaning) {#name, offsetof(metrics, name), #type, meaning},
static const field numbers[] = {METRICS(NUMBER)};
#define LATENCY(name) {#name, offsetof(metrics, latency.name)},
static const field latencies[] = {LATENCIES(LATENCY)};

static uint64_t number_in(const metrics *m, const field *f) {
    return *(const uint64_t *)((const char *)m + f->offset);
}

static const histogram *histogram_in(const metrics *m, const field *f) {
    return (const histogram *)((const char *)m + f->offset);
}

static double bucket_bound(int bucket) {
    return ldexp(1e-6, bucket);
}

void histogram_add(histogram *h, double seconds) {
    int bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && seconds > bucket_bound(bucket))
        bucket++;
    h->buckets[bucket]++;
    h->count++;
    h->seconds += seconds;
}

// The bound of the bucket that holds the quantile; zero if there are no samples.
static double quantile_bound(const histogram *h, double fraction) {
    uint64_t seen = 0;
    for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        seen += h->buckets[bucket];
        if (seen && (double)seen >= fraction * (double)h->count)
            return bucket_bound(bucket);
    }
    return 0;
}

static void render_text(const metrics *m, text *out) {
    text_format(out, "hipjit %s, process %d\n\n", jit_version(), getpid());
    for (const field *f = numbers; f < numbers + COUNT_OF(numbers); f++)
        text_format(out, "%-16s %10" PRIu64 "  %s\n", f->name, number_in(m, f), f->meaning);
    text_format(out, "\n%-16s %10s %12s %12s\n", "latency", "count", "p50 (ms) <=", "p99 (ms) <=");
    for (const field *f = latencies; f < latencies + COUNT_OF(latencies); f++) {
        const histogram *h = histogram_in(m, f);
        text_format(out, "%-16s %10" PRIu64 " %12.3f %12.3f\n", f->name, h->count,
                    quantile_bound(h, 0.5) * 1e3, quantile_bound(h, 0.99) * 1e3);
    }
}

static int append_json(const char *bytes, size_t size, void *out) {
    text_append(out, bytes, size);
    return 0;
}

static void render_json(const metrics *m, text *out) {
    json_t *all = json_pack("{s:s, s:s, s:i, s:i}", "version", jit_version(), "build",
                            fetch_build().text, "protocol", WIRE_VERSION, "pid", getpid());
    json_t *latency = json_object();
    int failed = 0;
    for (const field *f = numbers; f < numbers + COUNT_OF(numbers); f++)
        failed |= json_object_set_new(all, f->name, json_integer((json_int_t)number_in(m, f)));
    for (const field *f = latencies; f < latencies + COUNT_OF(latencies); f++) {
        const histogram *h = histogram_in(m, f);
        failed |= json_object_set_new(latency, f->name,
                                      json_pack("{s:I, s:f, s:f, s:f}", "count",
                                                (json_int_t)h->count, "total_seconds", h->seconds,
                                                "p50_seconds", quantile_bound(h, 0.5),
                                                "p99_seconds", quantile_bound(h, 0.99)));
    }
    failed |= json_object_set_new(all, "latency", latency);
    failed |= json_dump_callback(all, append_json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    text_add(out, "\n");
    out->failed |= failed != 0;
    json_decref(all);
}

static void render_histogram(const histogram *h, const char *name, text *out) {
    uint64_t seen = 0;
    for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        seen += h->buckets[bucket];
        text_format(out, "hipjit_latency_seconds_bucket{served=\"%s\",le=\"", name);
        if (bucket < LATENCY_BUCKETS - 1)
            text_add_real(out, bucket_bound(bucket), false);
        else
            text_add(out, "+Inf");
        text_format(out, "\"} %" PRIu64 "\n", seen);
    }
    text_format(out, "hipjit_latency_seconds_sum{served=\"%s\"} %.9f\n", name, h->seconds);
    text_format(out, "hipjit_latency_seconds_count{served=\"%s\"} %" PRIu64 "\n", name, h->count);
}

static void render_prometheus(const metrics *m, text *out) {
    for (const field *f = numbers; f < numbers + COUNT_OF(numbers); f++) {
        const char *suffix = strcmp(f->type, "counter") == 0 ? "_total" : "";
        text_format(out, "# HELP hipjit_%s%s %s\n", f->name, suffix, f->meaning);
        text_format(out, "# TYPE hipjit_%s%s %s\n", f->name, suffix, f->type);
        text_format(out, "hipjit_%s%s %" PRIu64 "\n", f->name, suffix, number_in(m, f));
    }
    text_add(out, "# HELP hipjit_latency_seconds time from a whole request to its reply\n"
                  "# TYPE hipjit_latency_seconds histogram\n");
    for (const field *f = latencies; f < latencies + COUNT_OF(latencies); f++)
        render_histogram(histogram_in(m, f), f->name, out);
}

jit_status metrics_render(const metrics *m, const char *format, text *out) {
    if (strcmp(format, "text") == 0)
        render_text(m, out);
    else if (strcmp(format, "json") == 0)
        render_json(m, out);
    else if (strcmp(format, "prometheus") == 0)
        render_prometheus(m, out);
    else
        return fail(JIT_ERROR_ARGUMENT, "unknown format '%.40s'; use text, json or prometheus",
                    format);
    return text_status(out);
}
