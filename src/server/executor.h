// The daemon's child that holds the device, so that a fault there ends only this process.
#pragma once

#include "base/error.h"

#define EXECUTOR_OPTION "--executor"

// Answers requests from the socket on its standard input, until that closes.
jit_status executor_run(void);
