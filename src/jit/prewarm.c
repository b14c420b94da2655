// jit_prewarm.
#include "deploy/prewarm.h"

#include "jit/context.h"

// The context's device, and unless it was named by number, the others of its kind.
static jit_status list_targets(void *context, text *names) {
    jit_context *c = context;
    const char *current = jit_target(c);
    if (!current)
        return jit_last_status();
    text_add(names, current);
    const backend *kind = backends[c->device.backend];
    int count = 0;
    if (c->device.ordinal < 0)
        TRY(kind->count(&count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        device_visit visit;
        TRY(kind->enter(ordinal, &visit));
        device_leave(&visit);
        text_format(names, ",%s", visit.device->target.name);
    }
    return text_status(names);
}

jit_status jit_prewarm_in(jit_context *context, const jit_prewarm_options *options) {
    if (!options || !options->manifest)
        return fail(JIT_ERROR_ARGUMENT, "no manifest is named");
    TRY(check_struct_version("jit_prewarm_options", options->version));
    TRY(context_resolve(&context));
    return prewarm_run(&context->supply, options, (target_finder){list_targets, context});
}

jit_status jit_prewarm(const jit_prewarm_options *options) {
    return jit_prewarm_in(NULL, options);
}
