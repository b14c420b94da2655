// A stand-in for NVRTC 12.6 to 12.8, which know --Ofast-compile but not all of its levels. Its code
// is the options that it was given.
#include <stdio.h>
#include <string.h>

#pragma GCC visibility push(default)

enum { INVALID_OPTION = 5 };

static const char complaint[] =
    "nvrtc: error: invalid argument for option --Ofast-compile (-Ofc): min";
static char output[1024];

int nvrtcCreateProgram(void) {
    return 0;
}

int nvrtcDestroyProgram(void) {
    return 0;
}

int nvrtcCompileProgram(void *program, int count, const char **options) {
    (void)program;
    for (int i = 0, used = 0; i < count; i++)
        used += snprintf(output + used, sizeof output - (size_t)used, "%s ", options[i]);
    if (!strstr(output, "--Ofast-compile=min"))
        return 0;
    memcpy(output, complaint, sizeof complaint);
    return INVALID_OPTION;
}

int nvrtcGetCUBINSize(void *program, size_t *size) {
    (void)program;
    *size = strlen(output) + 1;
    return 0;
}

int nvrtcGetCUBIN(void *program, char *code) {
    (void)program;
    memcpy(code, output, strlen(output) + 1);
    return 0;
}

int nvrtcGetProgramLogSize(void *program, size_t *size) __attribute__((alias("nvrtcGetCUBINSize")));
int nvrtcGetProgramLog(void *program, char *log) __attribute__((alias("nvrtcGetCUBIN")));
