#include "cli/npy.h"

#include "base/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };

static char kind_letter(jit_dtype type) {
    static const char letters[] = {
        [KIND_FLOAT] = 'f', [KIND_BOOL] = 'b', [KIND_SIGNED] = 'i', [KIND_UNSIGNED] = 'u'};
    return (char)(npy_has_type(type) ? letters[types[type].kind] : 'V');
}

bool npy_has_type(jit_dtype type) {
    return type_is_float(type) ? type == JIT_F16 || types[type].size >= 4 : !type_is_paired(type);
}

// The header is a Python dict. It is read in place, and never evaluated.
typedef struct {
    const char *at;
    slice descriptor;
    bool has_order, has_shape;
} header;

static bool accept_word(header *h, const char *word) {
    h->at += strspn(h->at, " \t\r\n");
    size_t size = strlen(word);
    bool found = strncmp(h->at, word, size) == 0;
    h->at += found ? size : 0;
    return found;
}

static bool read_string(header *h, slice *string) {
    if (!accept_word(h, "'") && !accept_word(h, "\""))
        return false;
    const char *end = strchr(h->at, h->at[-1]);
    if (!end)
        return false;
    *string = (slice){h->at, (size_t)(end - h->at)};
    h->at = end + 1;
    return true;
}

static bool read_shape(header *h, array *a) {
    if (!accept_word(h, "("))
        return false;
    for (a->rank = 0; !accept_word(h, ")"); accept_word(h, ",")) {
        if (a->rank == JIT_MAX_RANK || *h->at < '0' || *h->at > '9')
            return false;
        errno = 0;
        a->shape[a->rank++] = strtoll(h->at, (char **)&h->at, 10);
        if (errno)
            return false;
        accept_word(h, "L"); // from Python 2
    }
    return true;
}

static bool read_entry(header *h, array *a) {
    slice key;
    if (!read_string(h, &key) || !accept_word(h, ":"))
        return false;
    if (slice_is(key, "descr"))
        return read_string(h, &h->descriptor);
    if (slice_is(key, "shape"))
        return h->has_shape = read_shape(h, a);
    a->first_index_fastest = accept_word(h, "True");
    return h->has_order = slice_is(key, "fortran_order") &&
                          (a->first_index_fastest || accept_word(h, "False"));
}

static jit_status read_header(header *h, array *a, const char *name) {
    bool sound = accept_word(h, "{");
    while (sound && !accept_word(h, "}")) {
        sound = read_entry(h, a);
        accept_word(h, ",");
    }
    if (!sound && !h->descriptor.data && accept_word(h, "["))
        return fail(JIT_ERROR_SYSTEM, "%s holds records; save each field as a plain array", name);
    if (!sound || !h->descriptor.data || !h->has_order || !h->has_shape)
        return fail(JIT_ERROR_SYSTEM, "%s has a damaged .npy header", name);
    return JIT_OK;
}

// A descriptor is a byte order, a kind and a size, as in "<f2".
static jit_status read_descriptor(slice descriptor, array *a, const char *name) {
    slice d = descriptor;
    if (d.size && strchr("<>|=", d.data[0]))
        d = (slice){d.data + 1, d.size - 1};
    if (d.size && d.data[0] == 'O')
        return fail(JIT_ERROR_SYSTEM,
                    "%s holds pickled Python objects, which are never loaded; save an "
                    "array of numbers",
                    name);
    a->element_size = d.size == 2 ? (unsigned)(d.data[1] - '0') : 0;
    for (jit_dtype type = JIT_F16; type_is_valid(type); type++)
        if (types[type].size == a->element_size &&
            (kind_letter(type) == d.data[0] || slice_is(d, "f1"))) {
            a->dtype = npy_has_type(type) ? type : JIT_NO_DTYPE;
            return JIT_OK;
        }
    return fail(JIT_ERROR_SYSTEM, "%s holds elements of the unsupported type '%.*s'", name,
                (int)MIN(descriptor.size, 20), descriptor.data);
}

static void reverse_bytes(array *a) {
    for (char *element = a->data; element < a->data + a->count * a->element_size;
         element += a->element_size)
        for (char *low = element, *high = element + a->element_size - 1; low < high;
             low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
}

// Finds the header, which ends where the data starts.
static jit_status read_preamble(array *a, const char *name, header *h) {
    const unsigned char *bytes = (const unsigned char *)text_string(&a->storage);
    size_t size = a->storage.size;
    if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return fail(JIT_ERROR_SYSTEM, "%s is a .npz archive; save one array with numpy.save", name);
    if (size < MAGIC_SIZE + 6 || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return fail(JIT_ERROR_SYSTEM, "%s is not a .npy file", name);
    unsigned version = bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return fail(JIT_ERROR_SYSTEM, "%s is of .npy version %u; versions 1 to 3 are read", name,
                    version);
    size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4), length = 0;
    for (size_t i = start; i-- > MAGIC_SIZE + 2;)
        length = length << 8 | bytes[i];
    if (length == 0 || length > size - start)
        return fail(JIT_ERROR_SYSTEM, "%s is cut short, in its header", name);
    h->at = a->storage.data + start;
    a->data = a->storage.data + start + length;
    a->data[-1] = '\0'; // the header's closing newline
    return JIT_OK;
}

jit_status npy_parse(array *a, const char *name) {
    header h = {0};
    TRY(read_preamble(a, name, &h));
    TRY(read_header(&h, a, name));
    TRY(read_descriptor(h.descriptor, a, name));
    size_t present = (size_t)(a->storage.data + a->storage.size - a->data);
    if (array_measure(a) != JIT_OK || a->count > present / a->element_size)
        return fail(JIT_ERROR_SYSTEM,
                    "%s is cut short: its shape needs more than the %zu bytes it has", name,
                    present);
    if (h.descriptor.data[0] == '>')
        reverse_bytes(a);
    return JIT_OK;
}

jit_status npy_read(const char *path, array *a) {
    TRY(file_read(path, SIZE_MAX / 4, &a->storage));
    return npy_parse(a, path);
}

jit_status npy_write(const char *path, const array *a) {
    text head = {0};
    text_append(&head, magic, MAGIC_SIZE);
    text_append(&head, "\1\0\0\0", 4); // version 1, and room for the length
    text_format(&head, "{'descr': '%c%c%u', 'fortran_order': %s, 'shape': (",
                a->element_size > 1 ? '<' : '|', kind_letter(a->dtype), a->element_size,
                a->first_index_fastest ? "True" : "False");
    for (int axis = 0; axis < a->rank; axis++)
        text_format(&head, "%s%" PRId64 "%s", axis ? ", " : "", a->shape[axis],
                    a->rank == 1 ? "," : "");
    text_add(&head, "), }");
    text_format(&head, "%*s\n", (int)(roundup(head.size + 1, HEADER_ALIGNMENT) - head.size - 1),
                "");

    jit_status status = text_status(&head);
    if (status == JIT_OK) {
        size_t length = head.size - MAGIC_SIZE - 4;
        head.data[MAGIC_SIZE + 2] = (char)(length & 0xFF);
        head.data[MAGIC_SIZE + 3] = (char)(length >> 8);
        slice pieces[] = {text_slice(&head), {a->data, a->count * a->element_size}};
        status = file_replace(path, pieces, COUNT_OF(pieces));
    }
    text_free(&head);
    return status;
}
