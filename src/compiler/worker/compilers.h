// The compilers that a worker drives. TMPDIR is the job's scratch folder, which exists.
#pragma once

#include "compiler/job.h"

#include <unistd.h>

jit_status compile_with_rtc(const compile_job *job, arena *a, compiled *result);
jit_status compile_with_cc(const compile_job *job, arena *a, compiled *result);

// The host shows what a dying worker printed. This drops what it has printed so far.
static inline void forget_output(void) {
    if (ftruncate(STDERR_FILENO, 0) == 0)
        lseek(STDERR_FILENO, 0, SEEK_SET);
}

// Loads the comgr that came with this hipRTC, unless it is not plain which that is.
jit_status load_comgr_beside(const char *hiprtc);
// hipRTC ends its process when given a target that it does not know, so this asks comgr, the
// library beneath it, first.
jit_status check_amd_target(void *comgr, const char *hiprtc, const target *t);
// The option that keeps code objects to version 5, or NULL if this comgr makes none later.
const char *amd_code_version_option(void *comgr);
