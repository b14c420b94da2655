#include "cli/kernel_option.h"

#include "expr/program.h"

jit_status kernel_option_read(const arguments *args, jit_dtype usual, text *spelling,
                              jit_dtype *dtype) {
    const char *written = arguments_get(args, NULL), *named = arguments_get(args, "--dtype");
    *dtype = program_is_definition(slice_of(written)) ? JIT_NO_DTYPE : usual;
    if (named)
        TRY(type_require(named, dtype));
    // Parsed as written first, so that an error shows the user's own line.
    program *p = program_parse(slice_of(written), *dtype, NULL);
    if (!p)
        return jit_last_status();
    program_free(p);
    text_format(spelling, "%s%s", arguments_get(args, "--backward") ? BACKWARD " " : "", written);
    return text_status(spelling);
}
