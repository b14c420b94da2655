#include "plan/job.h"

#include <sys/param.h>

void launch_start(planned_launch *launch, const job *j) {
    const layout *l = j->layout;
    size_t scalars = j->program->scalar_count;
    launch->function = 0;
    launch->lanes = j->geometry->lanes;
    launch->shared_bytes = 0;
    launch->elements = (uint64_t)l->count;
    launch->size = 0;
    uint64_t *words =
        launch_reserve(launch, (l->operands + MAX(scalars, 1)) * sizeof *words, alignof(uint64_t));
    for (unsigned i = 0; i < l->operands; i++)
        words[i] = (uintptr_t)l->data[i];
    words[l->operands] = 0;
    for (size_t i = 0; i < scalars; i++)
        words[l->operands + i] = j->scalars[i];
}
