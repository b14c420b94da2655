// A user's source must not depend on any file, or an edit to that file would give a stale hit. The
// compiler runs in an empty folder with no include path, so what is left to refuse here is a path
// that leads out of that folder.
#pragma once

#include "base/error.h"

jit_status sealed_check(const jit_source_code *code);
