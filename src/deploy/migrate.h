// A pack or a cache file as a manifest. The text that it stores is permanent, so its code can be
// built again by any later release.
#pragma once

#include "deploy/manifest.h"

// Adds every kernel and source. With `targets`, those of the file are added to that list, and each
// kernel gets its own; with NULL, each is for every target. An entry that cannot be carried over is
// reported, and fails the whole.
jit_status migrate_read(manifest *m, const char *path, target_list *targets, bool *is_pack);
