// The bytes as a .npy file. What is accepted has all of its elements inside them.
#include "fuzz.h"

#include "cli/npy.h"

#include <sanitizer/asan_interface.h>

static void check_array(array *a) {
    size_t room = (size_t)(a->storage.data + a->storage.size - a->data);
    require(a->data > a->storage.data && room < a->storage.size);
    require(a->rank >= 0 && a->rank <= JIT_MAX_RANK);
    require(!a->dtype || types[a->dtype].size == a->element_size);
    long double count = 1; // holds any product of the extents
    for (int axis = 0; axis < a->rank; axis++) {
        require(a->shape[axis] >= 0);
        count *= a->shape[axis];
    }
    require(count == a->count && count * a->element_size <= room);
    if (type_is_float(a->dtype))
        require(array_convert(a, JIT_BF16) == JIT_OK);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    array a = {0};
    text_append(&a.storage, data, size);
    // The buffer's spare room would hide a read past its terminator.
    ASAN_POISON_MEMORY_REGION(a.storage.data + size + 1, a.storage.capacity - size - 1);
    if (npy_parse(&a, "fuzz.npy") == JIT_OK)
        check_array(&a);
    array_free(&a);
    return 0;
}
