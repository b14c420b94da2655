// The tile variant's plan: the tile's shape, and how its lanes move it.
#pragma once

#include "device/device.h"
#include "jit/axes.h"
#include "templates/variant.h"

// Every GPU gives a block this much without being asked.
enum { MAX_TILE_BYTES = 48 * 1024 };

// The axis along which some input is contiguous, while the first output is along axis 0. Zero if
// there is none.
unsigned tile_axis(const layout *l);

// Returns the bytes of shared memory.
unsigned tile_plan(walk *w, const geometry *g, const device *d);
