// From a layout to launches: which variant, with what grid and arguments.
#pragma once

#include "device/device.h"
#include "plan/layout.h"
#include "templates/variant.h"

#include <stdatomic.h>

// A kernel on one device.
typedef struct placement {
    const program *program;
    const device *device;
    geometry geometry[VARIANT_COUNT];
    _Atomic(void *) functions[VARIANT_COUNT]; // NULL until loaded
    bool overlaps[VARIANT_COUNT];             // set before the function is
    _Atomic int64_t table_from;               // the count of elements from which a table pays
    _Atomic(void *) table;                    // its results, if they are kept: on the device
    _Atomic uint64_t table_id;                // of that allocation
    struct placement *next;
} placement;

// INT64_MAX if a table never pays.
int64_t plan_table_threshold(const placement *p);
// Whether the table is computed once, at load, and not in each launch.
bool plan_keeps_table(const placement *p);
// The most shared memory that a launch of the variant asks for.
unsigned plan_shared_limit(const placement *p, variant_id variant);

variant_id plan_variant(const placement *p, const layout *l);
// Whether the variant can compute this layout at all, however slowly.
bool plan_allows(const placement *p, const layout *l, variant_id variant);

// The variant must be loaded and allowed. `scalars` has the bits of each of the program's.
jit_status plan_launch(const placement *p, variant_id variant, const layout *l,
                       const uint64_t *scalars, void *stream);
