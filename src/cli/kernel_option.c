#include "cli/kernel_option.h"

#include "jit/kernel.h"

// The last files are those of the inputs as written. Any before them are incoming gradients.
static program *settle_types(slice written, const program *open, const kernel_types *given) {
    jit_dtype settled[JIT_MAX_TENSORS] = {0};
    for (size_t back = 1; back <= open->written_inputs; back++) {
        jit_dtype of_file =
            back <= given->file_count ? given->of_files[given->file_count - back] : 0;
        settled[open->written_inputs - back] =
            of_file ?: open->inputs[open->input_count - back].dtype;
    }
    return program_parse_for(written, settled);
}

jit_status kernel_option_read(const arguments *args, const kernel_types *given,
                              jit_context *context, jit_kernel **kernel) {
    const char *written = arguments_get(args, NULL);
    jit_dtype dtype = given->named;
    if (!dtype && !program_is_definition(slice_of(written)))
        dtype = given->of_files[0] ?: JIT_F32;
    // Parsed as written first, so that an error shows the user's own line.
    program *p = program_parse(slice_of(written), dtype, NULL);
    if (p && p->open_inputs && !dtype) {
        program *open = p;
        p = settle_types(slice_of(written), open, given);
        written = p ? p->closed_text : NULL;
        program_free(open);
    }
    if (!p)
        return jit_last_status();
    text spelling = {0};
    text_format(&spelling, "%s%s", arguments_get(args, "--backward") ? BACKWARD " " : "", written);
    program_free(p);
    jit_status status =
        text_status(&spelling) ?: kernel_intern(context, text_slice(&spelling), dtype, kernel);
    text_free(&spelling);
    return status;
}
