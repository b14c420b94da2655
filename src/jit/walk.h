// The arguments of the rows, tile and strided variants: how work items map to elements.
#pragma once

#include "device/device.h"
#include "jit/layout.h"
#include "templates/launch_abi.h"
#include "templates/variant.h"

// Every GPU gives a block this much without being asked.
enum { MAX_TILE_BYTES = 48 * 1024 };

// What follows the scalars in the kernel's arguments. The rest is packed for the operands that
// there are: see kernels/walk.hip.
typedef struct {
    walk_shape shape;
    int32_t rest[(3 + WALK_RANK) * (size_t)JIT_MAX_TENSORS +
                 (WALK_RANK * sizeof(axis_divisor) + sizeof(tile_shape)) / sizeof(int32_t)];
} walk_arguments;

// The axis along which some input is contiguous, while the first output is along axis 0. Zero if
// there is none.
unsigned walk_tile_axis(const layout *l);

// Whether every offset fits the kernels' 32 bits. If not, `axis` is the one to cut.
bool walk_fits(const layout *l, unsigned *axis);

// Also sets the launch's grid and shared memory. The layout must fit. `singly` gives each lane
// one element.
void walk_plan(variant_id variant, const geometry *g, const device *d, const layout *l, bool singly,
               walk_arguments *arguments, device_launch *launch);
