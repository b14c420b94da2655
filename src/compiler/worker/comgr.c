#include "base/library.h"
#include "compiler/worker/compilers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define TRIPLE "amdgcn-amd-amdhsa--"

typedef struct {
    uint64_t handle;
} comgr_metadata;

// hipRTC opens comgr by its soname, which can lead to another installation's, and which is not the
// file's name in PyTorch's wheels. Once the right one is loaded, that soname means it.
jit_status load_comgr_beside(const char *hiprtc) {
    char versioned[PATH_MAX], path[PATH_MAX];
    int folder = (int)(basename(hiprtc) - hiprtc), releases = 0;
    snprintf(path, sizeof path, "%.*slibamd_comgr.so", folder, hiprtc);
    for (int major = 2; major <= 9; major++) {
        snprintf(versioned, sizeof versioned, "%.*slibamd_comgr.so.%d", folder, hiprtc, major);
        if (access(versioned, F_OK) == 0 && ++releases)
            memcpy(path, versioned, sizeof path);
    }
    if (releases > 1 || access(path, F_OK) != 0 || dlopen(path, RTLD_LAZY | RTLD_LOCAL))
        return JIT_OK;
    return fail(JIT_ERROR_COMPILE, "cannot load the comgr of %s: %s", hiprtc, dlerror());
}

jit_status check_amd_target(void *comgr, const char *hiprtc, const target *t) {
    int (*get_count)(size_t *), (*get_name)(size_t, const char **);
    int (*get_metadata)(const char *, comgr_metadata *), (*destroy_metadata)(comgr_metadata);
    size_t count = 0;
    if (!LIBRARY_BIND(comgr, "amd_comgr_get_isa_count", get_count) ||
        !LIBRARY_BIND(comgr, "amd_comgr_get_isa_name", get_name) ||
        !LIBRARY_BIND(comgr, "amd_comgr_get_isa_metadata", get_metadata) ||
        !LIBRARY_BIND(comgr, "amd_comgr_destroy_metadata", destroy_metadata) ||
        get_count(&count) != 0)
        return fail(JIT_ERROR_COMPILE, "%s cannot list its targets", library_path(comgr));

    // This also refuses a feature, such as xnack, that the processor lacks.
    char isa[sizeof TRIPLE + sizeof t->name];
    snprintf(isa, sizeof isa, TRIPLE "%s", t->name);
    comgr_metadata metadata;
    if (get_metadata(isa, &metadata) == 0) {
        destroy_metadata(metadata);
        return JIT_OK;
    }

    text known = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        if (get_name(i, &name) == 0 && !strstr(name, "generic"))
            text_format(&known, " %s", strstr(name, "gfx") ?: name);
    }
    error_set(JIT_ERROR_COMPILE, "unknown target '%s'%s; %s knows:%s", t->name,
              strchr(t->name, ':') ? ", or a feature that it lacks" : "", hiprtc,
              text_string(&known));
    text_free(&known);
    return JIT_ERROR_COMPILE;
}

// From comgr 3 the default is version 6, which older runtimes refuse. Code often meets one: a pack
// is built elsewhere, and PyTorch brings a runtime of its own.
const char *amd_code_version_option(void *comgr) {
    void (*get_version)(size_t *, size_t *);
    size_t major = 0, minor = 0;
    if (LIBRARY_BIND(comgr, "amd_comgr_get_version", get_version))
        get_version(&major, &minor);
    return major >= 3 ? "-mcode-object-version=5" : NULL;
}
