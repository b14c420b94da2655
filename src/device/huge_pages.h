// Faulting in fresh memory a small page at a time can take longer than the kernel that fills it.
#pragma once

#include <stdint.h>
#include <sys/mman.h>

// It is only advice, for memory that is about to be written from end to end.
static inline void advise_huge_pages(void *memory, size_t bytes) {
    enum { HUGE_PAGE = 2 << 20 };
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (bytes >= 2 * (size_t)HUGE_PAGE)
        (void)madvise((char *)memory + skipped, (bytes - skipped) & -(size_t)HUGE_PAGE,
                      MADV_HUGEPAGE);
}
