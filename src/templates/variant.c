#include "templates/variant.h"

#include "base/hash.h"

#include <stdio.h>
#include <string.h>

entry_name kernel_prefix(const program *p) {
    entry_name prefix;
    snprintf(prefix.name, sizeof prefix.name, "k%.12s", digest_of(slice_of(p->canonical)).hex);
    return prefix;
}

entry_name variant_entry(const program *p, const variant_source *source) {
    entry_name entry;
    snprintf(entry.name, sizeof entry.name, "hipjit_%s_%.20s", source->name, kernel_prefix(p).name);
    return entry;
}

entry_name variant_function(entry_name entry, unsigned number) {
    size_t size = strlen(entry.name);
    if (number)
        snprintf(entry.name + size, sizeof entry.name - size, "_%u", number);
    return entry;
}
