// What a kernel costs in memory, kept and while it is expanded.
#include "base/text.h"
#include "expr/lower.h"
#include "support/sandbox.h"

#include <malloc.h>

static size_t heap_in_use(void) {
#ifdef __SANITIZE_ADDRESS__
    size_t __sanitizer_get_current_allocated_bytes(void);
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

// The second kernel is the first, with much more to parse and throw away.
Test(memory, a_program_keeps_only_its_signature_and_the_nodes_that_it_needs) {
    const char *kernels[] = {"backward gelu(2*x)",
                             formatted("backward %60000s a, b = sincos(1 + 2 + x); gelu(2*x)", "")};
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        program *kept[100];
        size_t before = heap_in_use();
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            kept[i] = program_parse(slice_of(kernels[k]), BF16, NULL);
        size_t each = (heap_in_use() - before) / COUNT_OF(kept);
        assert_made(kept[0]);
        cr_assert(each > 0 && each < 1500, "%zu bytes", each);
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            program_free(kept[i]);
    }
}

Test(memory, a_kernel_that_expands_past_the_limit_is_refused_within_64_mib) {
    text chain = {0};
    text_add(&chain, "t = x;");
    for (int i = 0; i < 5000; i++)
        text_add(&chain, "t=erfinv(t);");
    text_add(&chain, "t");
    program *p = program_parse(text_slice(&chain), F64, NULL);
    assert_made(p);
    size_t before = heap_in_use();
    lowered l;
    assert_fails(program_lower(p, false, &l), JIT_ERROR_KERNEL, "past the limit of 524288 nodes");
    size_t used = heap_in_use() - before;
    cr_assert(used > 0 && used < 64 << 20, "%zu bytes", used);
    lowered_free(&l);
    program_free(p);
    text_free(&chain);
}
