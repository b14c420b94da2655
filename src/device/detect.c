#include "device/detect.h"

#include "base/files.h"
#include "device/gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const backend *const backends[BACKEND_COUNT] = {&hip_backend, &cuda_backend, &cpu_backend};

jit_status device_choice_parse(const char *setting, device_choice *choice) {
    slice given = slice_trim(slice_of(setting));
    for (backend_kind kind = 0; kind < BACKEND_COUNT; kind++) {
        size_t size = strlen(backend_names[kind]);
        if (strncasecmp(given.data, backend_names[kind], size) != 0)
            continue;
        const char *number = given.data + size + (given.size > size);
        size_t digits = strspn(number, "0123456789");
        *choice = (device_choice){kind, digits ? (int)strtol(number, NULL, 10) : -1};
        if (given.size == size || (kind != BACKEND_CPU && given.data[size] == ':' && digits &&
                                   digits < 5 && size + 1 + digits == given.size))
            return JIT_OK;
    }
    return fail(JIT_ERROR_ARGUMENT,
                "unknown device '%s'; use hip, hip:N, cuda, cuda:N, cpu or daemon", setting);
}

static bool exists(const char *root, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, name);
    return access(path, F_OK) == 0;
}

static bool attribute_starts_with(const char *card, const char *name, const char *prefix) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", card, name);
    text value = {0};
    bool starts = file_read(path, 1 << 16, &value) == JIT_OK &&
                  strncmp(text_string(&value), prefix, strlen(prefix)) == 0;
    text_free(&value);
    return starts;
}

// A container sees its host's cards here, even when it was given no device files.
static bool has_card(const char *root, const char *vendor) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/sys/bus/pci/devices/*", root);
    glob_t cards = {0};
    glob(pattern, GLOB_NOSORT, NULL, &cards);
    bool found = false;
    for (size_t i = 0; i < cards.gl_pathc && !found; i++) {
        const char *card = cards.gl_pathv[i];
        // Instinct cards are of the class "processing accelerator", not "display".
        found = attribute_starts_with(card, "vendor", vendor) &&
                (attribute_starts_with(card, "class", "0x03") ||
                 attribute_starts_with(card, "class", "0x12"));
    }
    globfree(&cards);
    return found;
}

// Whether the machine shows a GPU of this kind, usable or not.
static bool device_is_present(const char *root, backend_kind backend) {
    if (backend == BACKEND_HIP)
        return exists(root, "/dev/kfd") || has_card(root, "0x1002");
    return backend == BACKEND_CPU || exists(root, "/dev/nvidiactl") || has_card(root, "0x10de");
}

// Under WSL or an emulator a GPU shows none of the usual signs, but its runtime can still be asked.
static bool is_worth_asking(const char *root, backend_kind backend) {
    void *loaded = library_loaded(gpu_searches[backend].sonames);
    if (loaded)
        dlclose(loaded);
    return loaded || exists(root, "/dev/dxg");
}

jit_status device_detect(const char *root, device_choice *choice) {
    text causes = {0};
    *choice = (device_choice){BACKEND_HIP, -1};
    for (; choice->backend != BACKEND_CPU; choice->backend++) {
        bool present = device_is_present(root, choice->backend);
        int count = 0;
        if (!present && !is_worth_asking(root, choice->backend))
            continue;
        if (backends[choice->backend]->count(&count) == JIT_OK)
            break;
        if (present)
            text_format(&causes, "an %s GPU is present but cannot be used: %s\n",
                        choice->backend == BACKEND_HIP ? "AMD" : "NVIDIA", jit_last_error());
    }
    bool usable = choice->backend != BACKEND_CPU || (!causes.size && !causes.failed);
    if (!usable)
        error_set(JIT_ERROR_DEVICE, "%sTo run on the CPU instead, set HIPJIT_DEVICE=cpu.",
                  text_string(&causes));
    text_free(&causes);
    return usable ? JIT_OK : JIT_ERROR_DEVICE;
}
