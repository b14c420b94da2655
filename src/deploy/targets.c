#include "deploy/targets.h"

#include "base/error.h"

#include <string.h>

jit_status targets_add(target_list *list, slice name, target_set *added) {
    target t;
    TRY(target_parse(name, &t));
    size_t i = 0;
    while (i < list->count && strcmp(list->items[i].name, t.name) != 0)
        i++;
    if (i == MAX_TARGETS)
        return fail(JIT_ERROR_ARGUMENT, "at most %d targets may be named", MAX_TARGETS);
    if (i == list->count)
        list->items[list->count++] = t;
    if (added)
        *added = (target_set)1 << i;
    return JIT_OK;
}

jit_status targets_add_all(target_list *list, slice names) {
    // CMake's lists of targets have semicolons.
    for (slice part; slice_next(&names, ';', &part);)
        for (slice name; slice_next(&part, ',', &name);)
            TRY(targets_add(list, name, NULL));
    return list->count ? JIT_OK : fail(JIT_ERROR_ARGUMENT, "the list of targets is empty");
}
