// Criterion maps its shared state at 0x200000000000 + (rand_r() << 24), and ThreadSanitizer keeps
// nearly all of that range for itself. These numbers give addresses just above 0x550000000000,
// which it leaves to the program.
#include <stdlib.h>

#if defined(__SANITIZE_THREAD__)
__attribute__((visibility("default"), weak)) int rand_r(unsigned *seed) {
    return 0x350000 + (int)(++*seed % 0x1000);
}
#endif
