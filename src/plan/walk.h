// The arguments of the rows, tile and strided variants: how work items map to elements.
#pragma once

#include "device/device.h"
#include "plan/axes.h"
#include "templates/variant.h"

// What follows the scalars in the kernel's arguments. The rest is packed for the operands that
// there are: see kernels/walk.hip.
typedef struct {
    walk_shape shape;
    int32_t rest[(3 + WALK_RANK) * (size_t)JIT_MAX_TENSORS +
                 (WALK_RANK * sizeof(axis_divisor) + sizeof(tile_shape)) / sizeof(int32_t)];
} walk_arguments;

// Whether every offset fits the kernels' 32 bits. If not, `axis` is the one to cut.
bool walk_fits(const layout *l, unsigned *axis);

// Also sets the launch's grid and shared memory. The layout must fit. `singly` gives each lane
// one element.
void walk_plan(variant_id variant, const geometry *g, const device *d, const layout *l, bool singly,
               walk_arguments *arguments, device_launch *launch);
