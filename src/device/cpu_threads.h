// The threads that run a CPU launch.
#pragma once

#include <stdint.h>

// Does the parts of a job from `first` up to `end`.
typedef void (*thread_work)(int64_t first, int64_t end, void *job);
// A host's parallel loop, in the form of PyTorch's. It gives each thread at least `grain` parts.
typedef int32_t (*thread_lender)(int64_t first, int64_t end, int64_t grain, thread_work work,
                                 void *job);

// A host whose threads spin between its own jobs would take the cores from ours, so it may lend
// them for the calling thread's launches. NULL ends that.
void cpu_threads_borrow(thread_lender lender);
// How many threads a job of this many elements repays, given how many repay starting one.
uint64_t cpu_threads_worth(uint64_t elements, uint64_t elements_to_start);
// Returns when all the parts are done. A thread may be given several.
void cpu_threads_run(unsigned parts, thread_work work, void *job);
