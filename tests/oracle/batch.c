#include "oracle/batch.h"

#include "jit/context.h"
#include "support/sandbox.h"

#include <stdlib.h>

void batch_add(batch *b, const char *kernel, jit_dtype type) {
    cr_assert(b->count < COUNT_OF(b->kernels));
    b->kernels[b->count].text = kernel;
    b->kernels[b->count++].type = type;
}

jit_status batch_try(batch *b, const char *target_name) {
    jit_context *context = NULL;
    assert_ok(context_resolve(&context));
    target_name = target_name ? target_name : jit_target(context);
    assert_made(target_name);
    target t;
    assert_ok(target_parse(slice_of(target_name), &t));

    code_request *requests = calloc(b->count, sizeof *requests);
    assert_made(requests);
    for (size_t i = 0; i < b->count; i++) {
        slice kernel = slice_of(b->kernels[i].text);
        program *p = program_parse(kernel, b->kernels[i].type, NULL);
        assert_made(p);
        requests[i] = (code_request){.text = kernel,
                                     .dtype = b->kernels[i].type,
                                     .program = p,
                                     .variant = VARIANT_DENSE,
                                     .target = &t};
    }
    text code = {0};
    // A module this large, on a busy machine, can outlast the default limit.
    worker w = {.time_limit = 600};
    jit_status status = supply_compile(&context->supply, &w, requests, b->count, &code);
    worker_stop(&w);
    text_free(&code);
    while (b->count)
        program_free((program *)requests[--b->count].program);
    free(requests);
    return status;
}

void batch_compile(batch *b) {
    assert_ok(batch_try(b, NULL));
}
