// A tile whose lanes take an element at a time: see kernels/tile_singly.hip.
#pragma once

#include "device/device.h"
#include "plan/axes.h"
#include "templates/variant.h"

// Gives the tile sides that suit the extents, which must be set, and seats its lanes.
void singly_fit(walk *w, const geometry *g, const device *d);

// The shared memory that the tile takes, with this many elements for each line along b.
unsigned singly_bytes(const walk *w, const geometry *g, unsigned pitch);
