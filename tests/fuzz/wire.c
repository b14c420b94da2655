// The bytes as a request, as a reply and as a user's source. Each is refused or means exactly
// those bytes. A fetch is then looked up as the daemon would, and a run is checked and planned.
#include "fuzz.h"

#include "plan/call_layout.h"
#include "plan/compact.h"
#include "plan/scalars.h"
#include "server/job.h"
#include "server/mappings.h"
#include "shared/kernels.h"
#include "shared/plans.h"
#include "supply/source_job.h"
#include "supply/user_source.h"

#include <string.h>

static void check_source(slice bytes) {
    arena memory = {0};
    jit_source_code code;
    const char *entry = user_source_entry(bytes);
    if (user_source_read(bytes, &memory, &code) == JIT_OK) {
        compile_job job = {0};
        require(strcmp(entry, code.entry) == 0);
        require(target_parse(slice_of("gfx942"), &job.target) == JIT_OK);
        require(source_job_describe(bytes, &memory, &job) == JIT_OK);
    }
    arena_free(&memory);
}

// Nothing is stored and nothing may be compiled, so no fetch can be served.
static void check_fetch(slice message) {
    supply s = {.settings = &(settings){0}, .is_daemons_own = true};
    s.cache.settings = s.settings;
    fetch_job *j = job_create(message);
    if (!j)
        return;
    job_look_up(j, &s);
    require(j->found && !reply_is_done(j->found));
    job_free(j);
}

// Whatever is accepted stays inside the client's memory, which is never touched here.
static void check_run(const program *p, const wire_run *run) {
    const mapping memory[] = {{.data = (char *)((uintptr_t)1 << 50), .size = 4096},
                              {.data = (char *)((uintptr_t)2 << 50), .size = (size_t)1 << 40}};
    jit_tensor tensors[JIT_MAX_TENSORS];
    for (unsigned i = 0; i < run->input_count + run->output_count; i++)
        if (mappings_locate(&run->tensors[i], i, memory, COUNT_OF(memory), &tensors[i]) != JIT_OK)
            return;
    jit_call call = {.inputs = tensors,
                     .input_count = run->input_count,
                     .outputs = tensors + run->input_count,
                     .output_count = run->output_count};
    layout l;
    uint64_t scalars[JIT_MAX_SCALARS];
    (void)scalars_pack(p, run->scalars, run->scalar_count, scalars);
    if (layout_of_call(p, &call, &l) != JIT_OK || !l.has_work)
        return;
    for (unsigned i = 0; i < l.operands; i++) {
        if (layout_is_empty(&l, i))
            continue;
        const mapping *home = &memory[run->tensors[i].memory];
        byte_range range = layout_range(&l, i);
        require(range.first >= (uintptr_t)home->data &&
                range.end <= (uintptr_t)home->data + home->size);
        require(packed_size(&l, i));
    }
    target t = some_target(run->tensors[0].offset / 16);
    check_plans(p, &l, &t, 132);
}

static void check_request(slice body, text *again) {
    wire_request request;
    if (wire_read_request(body, &request) != JIT_OK)
        return;
    require(wire_write_request(&request, again) == JIT_OK);
    require(slices_equal(wire_body(text_slice(again)), body));
    if (request.kind == WIRE_FETCH && request.fetch.is_source)
        check_source(request.text);
    if (request.kind == WIRE_FETCH)
        check_fetch(text_slice(again));
    jit_dtype dtype = JIT_NO_DTYPE;
    if (request.kind != WIRE_RUN || wire_dtype(request.dtype, &dtype) != JIT_OK)
        return;
    program *p = program_parse(request.text, dtype, NULL);
    if (p)
        check_run(p, &request.run);
    program_free(p);
}

static void check_reply(slice body, text *again) {
    wire_reply reply;
    if (wire_read_reply(body, &reply) != JIT_OK)
        return;
    require(wire_write_reply(&reply, again) == JIT_OK);
    require(slices_equal(wire_body(text_slice(again)), body));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    text again = {0};
    check_request((slice){data, size}, &again);
    check_reply((slice){data, size}, &again);
    // On its own too, as few mutations keep both its lengths and those of a request around it.
    check_source((slice){data, size});
    text_free(&again);
    return 0;
}
