#include "cli/array.h"

#include "cli/elements.h"
#include "plan/scalars.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

jit_status array_measure(array *a) {
    size_t bytes = a->element_size;
    bool overflow = false, empty = false;
    for (int axis = 0; axis < a->rank; axis++) {
        overflow |= __builtin_mul_overflow(bytes, a->shape[axis], &bytes);
        empty |= a->shape[axis] == 0;
    }
    a->count = bytes / a->element_size;
    return overflow && !empty ? fail(JIT_ERROR_SYSTEM, "the shape is too large for any memory")
                              : JIT_OK;
}

jit_status array_allocate(array *a) {
    a->element_size = types[a->dtype].size;
    TRY(array_measure(a));
    a->data = text_extend(&a->storage, a->count * a->element_size);
    return text_status(&a->storage);
}

jit_status array_convert(array *a, jit_dtype to) {
    array converted = *a;
    converted.dtype = to;
    converted.storage = (text){0};
    TRY(array_allocate(&converted));
    for (size_t i = 0; i < a->count; i++)
        element_set_real(converted.data + i * converted.element_size, to,
                         element_real(a->data + i * a->element_size, a->dtype));
    array_free(a);
    *a = converted;
    return JIT_OK;
}

void array_free(array *a) {
    text_free(&a->storage);
}

jit_status scalar_parse(slice word, jit_scalar *value) {
    char copy[512], *end = NULL;
    word = slice_trim(word);
    snprintf(copy, sizeof copy, "%.*s", SLICE_ARGS(word));
    if (strcasecmp(copy, "true") == 0 || strcasecmp(copy, "false") == 0) {
        *value = jit_signed(word.size == 4);
        return JIT_OK;
    }
    errno = 0;
    int base = strpbrk(copy, "xX") ? 16 : 10;
    *value = copy[0] == '-' ? jit_signed(strtoll(copy, &end, base))
                            : jit_unsigned(strtoull(copy, &end, base));
    // Only a float keeps the sign of -0.
    if (errno || *end || (copy[0] == '-' && value->value.integer == 0))
        *value = jit_real(real_parse(copy, (const char **)&end));
    if (word.size && end == copy + word.size)
        return JIT_OK;
    return fail(JIT_ERROR_ARGUMENT, "'%.60s' is not a number", copy);
}

static jit_status append_element(array *a, slice word) {
    jit_scalar value;
    TRY(scalar_parse(word, &value));
    uint64_t bits = 0;
    if (type_is_float(a->dtype))
        element_set_real((char *)&bits, a->dtype, scalar_as_real(value));
    else if (!scalar_as_integer(value, a->dtype, &bits))
        return fail(JIT_ERROR_ARGUMENT, "%s cannot hold %.*s", types[a->dtype].name,
                    SLICE_ARGS(word));
    text_append(&a->storage, &bits, a->element_size);
    a->count++;
    return text_status(&a->storage);
}

jit_status array_parse(const char *list, jit_dtype dtype, array *a) {
    static const char blanks[] = " \t\r\n";
    *a = (array){.dtype = dtype, .element_size = types[dtype].size, .rank = 1};
    for (const char *at = list + strspn(list, blanks); *at; at += strspn(at, blanks)) {
        size_t size = strcspn(at, ", \t\r\n");
        if (size == 0)
            return fail(JIT_ERROR_ARGUMENT, "a value is missing before comma %zu", a->count + 1);
        TRY(append_element(a, (slice){at, size}));
        at += size + strspn(at + size, blanks);
        at += *at == ',';
    }
    a->shape[0] = (int64_t)a->count;
    a->data = a->storage.data;
    return JIT_OK;
}

void array_print(const array *a) {
    text line = {0};
    for (size_t i = 0; i < a->count; i++) {
        const char *element = a->data + i * a->element_size;
        text_truncate(&line, 0);
        if (type_is_float(a->dtype))
            text_add_real(&line, element_real(element, a->dtype), false);
        else
            text_format(&line, types[a->dtype].kind == KIND_SIGNED ? "%" PRId64 : "%" PRIu64,
                        element_integer(element, a->dtype));
        puts(text_string(&line));
    }
    text_free(&line);
}
