// The compilers that a worker drives. TMPDIR is the job's scratch folder, which exists.
#pragma once

#include "compiler/job.h"

jit_status compile_with_rtc(const compile_job *job, arena *a, compiled *result);
jit_status compile_with_cc(const compile_job *job, arena *a, compiled *result);

// hipRTC ends its process when given a target that it does not know, so this asks comgr, the
// library beneath it, first.
jit_status check_amd_target(void *comgr, const target *t);
// The option that keeps code objects to version 5, or NULL if this comgr makes none later.
const char *amd_code_version_option(void *comgr);
