// The tile variant's plan: the tile's shape, and how its lanes move it.
#pragma once

#include "device/device.h"
#include "plan/axes.h"
#include "templates/variant.h"

// The axis along which some input is contiguous, while the first output is along axis 0. Zero if
// there is none.
unsigned tile_axis(const layout *l);

// Whether a tile is quicker than the strided variant.
bool tile_pays(const layout *l, const geometry *g, const device *d);

// Returns the bytes of shared memory.
unsigned tile_plan(walk *w, const geometry *g, const device *d);
