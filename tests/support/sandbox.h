// A private folder for each test, and the places that tests need to find.
#pragma once

#include "base/error.h"

#include <criterion/criterion.h>

// For a suite's .init and .fini. The cache, the socket and TMPDIR all point into the folder, and no
// HIPJIT_ setting but the device and the compilers is left.
void sandbox_enter(void);
void sandbox_leave(void);
// The same, and on the CPU whatever HIPJIT_DEVICE says.
void sandbox_enter_cpu(void);

// The strings last until the test ends.
PRINTF_LIKE(1) const char *formatted(const char *format, ...);
const char *sandbox_path(const char *name);
const char *build_path(const char *name);  // such as "hipjit"
const char *source_path(const char *name); // within the checkout
// Returns the file's path.
const char *sandbox_write(const char *name, slice contents);
slice read_whole(const char *path);

// Says "skipped", except in CI, where everything that can be installed must be.
void require_installed(bool present, const char *what);
// Skips unless the default hipRTC knows gfx942 and gfx1100, as ROCm 6 does.
void require_recent_hiprtc(void);

// The most elements that a test should put in one launch: HIPJIT_TEST_MAX_ELEMENTS, for slow
// devices.
size_t size_cap(size_t wanted);

#define assert_ok(call) cr_assert((call) == JIT_OK, "%s: %s", #call, jit_last_error())
#define assert_made(pointer) cr_assert((pointer) != NULL, "%s: %s", #pointer, jit_last_error())
#define assert_contains(string, part)                                                              \
    cr_assert(__builtin_strstr(string, part) != NULL, "'%s' is not in: %s", part, string)
#define assert_fails(call, status, part)                                                           \
    do {                                                                                           \
        cr_assert((call) == (status), "%s gave another status: %s", #call, jit_last_error());      \
        assert_contains(jit_last_error(), part);                                                   \
    } while (0)
