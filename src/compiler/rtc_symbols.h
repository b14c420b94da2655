// The functions of hipRTC and NVRTC, which differ only in name.
// X(field, hipRTC's name, NVRTC's name, parameters); each returns rtc_result, zero for success.
#pragma once

#define RTC_SYMBOLS(X)                                                                             \
    X(create, hiprtcCreateProgram, nvrtcCreateProgram,                                             \
      (rtc_program *, const char *, const char *, int, const char **, const char **))              \
    X(compile, hiprtcCompileProgram, nvrtcCompileProgram, (rtc_program, int, const char **))       \
    X(log_size, hiprtcGetProgramLogSize, nvrtcGetProgramLogSize, (rtc_program, size_t *))          \
    X(log, hiprtcGetProgramLog, nvrtcGetProgramLog, (rtc_program, char *))                         \
    X(code_size, hiprtcGetCodeSize, nvrtcGetCUBINSize, (rtc_program, size_t *))                    \
    X(code, hiprtcGetCode, nvrtcGetCUBIN, (rtc_program, char *))                                   \
    X(destroy, hiprtcDestroyProgram, nvrtcDestroyProgram, (rtc_program *))
