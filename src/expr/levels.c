#include "expr/levels.h"

#include <stdio.h>

level_name level_name_of(level l) {
    static const char *const words[] = {"tensor", "tensor", "column", "row", "element"};
    level_name name;
    if (l <= LEVEL_ELEMENT)
        snprintf(name.text, sizeof name.text, "per %s", words[l]);
    else
        snprintf(name.text, sizeof name.text, "per %u", 1U << level_group_bits(l));
    return name;
}
