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

static const char blanks[] = " \t\r\n";

// items = (item ","?)*, where item = number | "[" items "]"
static jit_status parse_items(const char **at, int axis, array *a) {
    int64_t count = 0;
    for (; *(*at += strspn(*at, blanks)) && **at != ']'; count++) {
        bool nests = **at == '[';
        if (nests && !a->count && axis + 1 == a->rank && a->rank < JIT_MAX_RANK)
            a->shape[a->rank++] = -1;
        if (nests != (axis + 1 < a->rank))
            return fail(JIT_ERROR_ARGUMENT, "every value must lie within as many brackets");
        size_t size = nests ? 1 : strcspn(*at, "[], \t\r\n");
        if (size == 0)
            return fail(JIT_ERROR_ARGUMENT, "a value is missing before comma %zu", a->count + 1);
        *at += size;
        TRY(nests ? parse_items(at, axis + 1, a) : append_element(a, (slice){*at - size, size}));
        if (nests && *(*at)++ != ']')
            return fail(JIT_ERROR_ARGUMENT, "a '[' among the values is never closed");
        *at += strspn(*at, blanks);
        *at += **at == ',';
    }
    if (a->shape[axis] >= 0 && a->shape[axis] != count)
        return fail(JIT_ERROR_ARGUMENT, "one row of values has %" PRId64 ", and another %" PRId64,
                    a->shape[axis], count);
    a->shape[axis] = count;
    return JIT_OK;
}

static jit_status pack_pairs(array *a) {
    int64_t *columns = &a->shape[a->rank - 1];
    if (*columns % 2)
        return fail(JIT_ERROR_ARGUMENT,
                    "%s lies two to a byte, so a row needs an even number of values, not %" PRId64,
                    types[a->dtype].name, *columns);
    *columns /= 2;
    a->count /= 2;
    unsigned char *bytes = (unsigned char *)a->data;
    for (size_t i = 0; i < a->count; i++)
        bytes[i] = (unsigned char)((bytes[2 * i] & 15) | bytes[2 * i + 1] << 4);
    return JIT_OK;
}

jit_status array_parse(const char *list, jit_dtype dtype, array *a) {
    *a = (array){.dtype = dtype, .element_size = types[dtype].size, .rank = 1, .shape = {-1}};
    TRY(parse_items(&list, 0, a));
    if (*list)
        return fail(JIT_ERROR_ARGUMENT, "a ']' among the values closes nothing");
    if (a->rank > 1 && a->shape[0] == 1) // the outermost brackets may be written or left out
        memmove(a->shape, a->shape + 1, (size_t)--a->rank * sizeof *a->shape);
    a->data = a->storage.data;
    return type_is_paired(dtype) ? pack_pairs(a) : JIT_OK;
}

void array_print(const array *a) {
    text line = {0};
    bool paired = type_is_paired(a->dtype);
    for (size_t i = 0; i < a->count << paired; i++) {
        const char *element = a->data + (i >> paired) * a->element_size;
        char half = (char)((unsigned char)*element >> i % 2 * 4 & 15);
        element = paired ? &half : element;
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
