// Planning a checked call, with no device.
#pragma once

#include "base/target.h"
#include "plan/layout.h"

// Each variant that suits the layout must give launches that the target would take.
void check_plans(const program *p, const layout *l, const target *t, unsigned units);
