// Users' source as far as its code, which needs no GPU.
#include "base/files.h"
#include "jit/context.h"
#include "supply/user_source.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jit_context *context;

static void start(void) {
    sandbox_enter_cpu();
    context = jit_context_create(NULL);
}

static void finish(void) {
    jit_context_destroy(context);
    sandbox_leave();
}

TestSuite(compile, .init = start, .fini = finish);

#define KERNEL "extern \"C\" __global__ void k(int *y) { *y = V; }\n"
#define SOURCE(...) (&(jit_source_code){.entry = "k", __VA_ARGS__})
#define OPTION(option) .options = (const char *[]){option}, .option_count = 1
#define HEADER(name, text) .headers = (jit_header[]){{name, text}}, .header_count = 1

static bool was_stored;

static jit_status fetch_for(const char *arch, const jit_source_code *code) {
    target t;
    text bytes = {0};
    compiled module = {0};
    jit_counter found_in;
    assert_ok(target_parse(slice_of(arch), &t));
    jit_status status = user_source_write(code, &bytes);
    code_request request = {REQUEST_SOURCE, text_slice(&bytes), .target = &t};
    was_stored = status == JIT_OK && supply_find(&context->supply, &request, &module, &found_in);
    if (status == JIT_OK && !was_stored)
        status = supply_compile(&context->supply, NULL, &request, 1, &module.code);
    text_free(&bytes);
    compiled_free(&module);
    return status;
}

static jit_status fetch(const jit_source_code *code) {
    return fetch_for("gfx90a", code);
}

static bool hits(const jit_source_code *code) {
    assert_ok(fetch(code));
    return was_stored;
}

Test(compile, text_options_and_headers_are_all_in_the_key) {
    require_recent_hiprtc();
    const char *text = "#include \"a/v.h\"\n" KERNEL;
    cr_assert_not(hits(SOURCE(.text = text, HEADER("a/v.h", "#define V W"), OPTION("-DW=1"))));
    cr_assert_not(hits(SOURCE(.text = text, HEADER("a/v.h", "#define V W"), OPTION("-DW=4/2"))));
    cr_assert_not(hits(SOURCE(.text = text, HEADER("a/v.h", "#define V -W"), OPTION("-DW=1"))));
    cr_assert_not(hits(SOURCE(.text = text, HEADER("a/v.h", ""), OPTION("-DV=1"))));
    cr_assert(hits(SOURCE(.text = "\xEF\xBB\xBF#include \"a/v.h\"\r\n" KERNEL,
                          HEADER("a/v.h", "#define V W\r\n"), OPTION("-DW=1"))));
}

Test(compile, macros_do_not_rewrite_the_built_in_header) {
    require_recent_hiprtc();
    const char *options[] = {"-DT=int", "-DV", "-Dtwice(n)=2*n", "-DU=1", "-UU", "-DHIP_N=3"};
    assert_ok(fetch(SOURCE(.text = "#if defined(U) || twice(V) + HIP_N != 5\n#error\n#endif\n"
                                   "typedef T type;\n" KERNEL,
                           .options = options, .option_count = COUNT_OF(options))));
}

static const char usual[] =
    "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <stdint.h>\n"
    "#include <cstdint>\n"
    "extern \"C\" __global__ void k(__half *h, uint8_t *b, int64_t *n, float4 *v) {\n"
    "    *h = __float2half(__half2float(*h) + __shfl_xor(v->x, 1));\n"
    "    *n = __ballot(*b) + atomicAdd(&v->y, 1.0f);\n}";

Test(compile, the_usual_headers_work_on_each_compiler) {
    require_recent_hiprtc();
    assert_ok(fetch_for("gfx942", SOURCE(.text = usual)));
    const char *others[][2] = {{"gfx90a", "libamdhip64.so.5"}, {"sm_90", NULL}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        jit_context_destroy(context);
        context = jit_context_create(&(jit_options){.hiprtc = others[i][1]});
        if (fetch_for(others[i][0], SOURCE(.text = usual)) == JIT_OK)
            continue;
        assert_contains(jit_last_error(), "cannot load");
        fprintf(stderr, "skipped: there is no compiler for %s\n", others[i][0]);
    }
}

Test(compile, errors_have_the_users_names_and_lines_and_no_temporary_path) {
    require_recent_hiprtc();
    const jit_source_code *code =
        SOURCE(.text = "#include \"v.h\"\r\n\r\n" KERNEL "struct float4 {};\n",
               HEADER("v.h", "\n\n\nint z = missing;"));
    assert_fails(fetch(code), JIT_ERROR_COMPILE, "k.hip:3:45: error");
    assert_contains(jit_last_error(), "v.h:4:9: error");
    assert_contains(jit_last_error(), "\nhiprtc_runtime.h:");
    cr_assert_null(strstr(jit_last_error(), sandbox_path("")), "%s", jit_last_error());
    assert_fails(fetch(SOURCE(.text = "__global__ void k(int *y) {}")), JIT_ERROR_COMPILE,
                 "no kernel named 'k'; declare it extern \"C\"");
}

Test(compile, no_header_is_found_on_disk) {
    require_recent_hiprtc();
    sandbox_write("v.h", slice_of("#define V 1\n"));
    cr_assert(chdir(sandbox_path("")) == 0);
    const jit_source_code *tries[] = {
        SOURCE(.text = "#include \"v.h\"\n" KERNEL),
        SOURCE(.text = "#include <limits.h>\n" KERNEL, OPTION("-DV=1")),
        SOURCE(.text = "#include <v.h>\n" KERNEL, OPTION("-Wp,-I.")),
        SOURCE(.text = KERNEL, OPTION("-imacrosv.h")),
    };
    for (size_t i = 0; i < COUNT_OF(tries); i++)
        assert_fails(fetch(tries[i]), JIT_ERROR_COMPILE, "not found");
    // Here only the compiler's own list of what it read can tell.
    const char *trigraph = formatted("?\?=include \"%s\"\n" KERNEL, sandbox_path("v.h"));
    assert_fails(fetch(SOURCE(.text = trigraph, OPTION("-trigraphs"))), JIT_ERROR_COMPILE,
                 "v.h' was read from disk");
}

Test(compile, the_installations_own_hip_headers_are_read_and_stamped) {
    require_installed(access(build_path("rocm/lib/libhiprtc.so.6"), F_OK) == 0, "ROCm 6.3.3");
    assert_ok(folder_create(sandbox_path("rocm/lib")));
    RUN("sh", "-c", "ln -s \"$0\"/*.so.* \"$1\"", build_path("rocm/lib"), sandbox_path("rocm/lib"));
    jit_context_destroy(context);
    context = jit_context_create(&(jit_options){.hiprtc = sandbox_path("rocm/lib/libhiprtc.so.6")});
    const jit_source_code *code = SOURCE(.text = "#include <hip/hip_fp8.h>\n" KERNEL);
    const jit_source_code *asking = SOURCE(.text = "#define V 0\n#if __has_include(<hip/hip_fp8.h>)"
                                                   "\n#error found\n#endif\n" KERNEL);
    assert_fails(fetch(code), JIT_ERROR_COMPILE, "'hip/hip_fp8.h' file not found");
    cr_assert_not(hits(asking));

    assert_ok(folder_create(sandbox_path("rocm/include/hip/amd_detail")));
    sandbox_write("rocm/include/hip/hip_fp8.h", slice_of("#include <hip/amd_detail/fp8.h>\n"));
    sandbox_write("rocm/include/hip/amd_detail/fp8.h", slice_of("#include \"bf16.h\"\n"));
    for (int release = 0; release < 2; release++) {
        sandbox_write("rocm/include/hip/amd_detail/bf16.h",
                      slice_of(release ? "#define V 20\n" : "#define V 1\n"));
        cr_assert_not(hits(code));
        cr_assert(hits(code));
    }
    assert_fails(fetch(asking), JIT_ERROR_COMPILE, "error: found");
    sandbox_write("rocm/include/v.h", slice_of("#define V 1\n"));
    assert_fails(fetch(SOURCE(.text = "#include <v.h>\n" KERNEL)), JIT_ERROR_COMPILE, "not found");
}

Test(compile, a_path_to_the_disk_is_refused_with_its_line) {
    const char *texts[] = {
        "\n#include \"/etc/v.h\"",
        "\n  #  include /* c */ <../v.h>",
        "#inc\\\nlude \"/v.h\"",
        "/*\n*/ %:include_next </v.h>",
        "char c = '\"'; int n = 1'0;\n#embed \"/v\"",
        "\n#if __has_include(\"/v.h\")",
        "#define PATH \"/v.h\"\n#include PATH",
        "auto s = R\"(\")/*)\";\nasm(\".incbin \\\"v\\\"\");",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_fails(fetch(SOURCE(.text = texts[i])), JIT_ERROR_KERNEL, "k.hip:2: ");
        assert_fails(fetch(SOURCE(.text = "", HEADER("h.h", texts[i]))), JIT_ERROR_KERNEL, "h.h:2");
    }
    const char *options[] = {"-I.",    "-include", "--pre-include=v.h",
                             "@flags", "-Wp,-I..", "-B/opt"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        assert_fails(fetch(SOURCE(.text = "", OPTION(options[i]))), JIT_ERROR_ARGUMENT, "disk");
    assert_fails(fetch(SOURCE(.text = "", HEADER("../h.h", ""))), JIT_ERROR_ARGUMENT, "relative");
    assert_fails(fetch(SOURCE(.text = "", HEADER("/h.h", ""))), JIT_ERROR_ARGUMENT, "relative");
}

Test(compile, a_path_in_a_comment_or_a_string_is_only_text) {
    require_recent_hiprtc();
    const char *text =
        "// #include \"/v.h\"\n/*\n#include </v.h>\n*/\n#ifdef __has_include\n#endif\n"
        "#if 0\n#include <cuda_fp16.h>\n#endif\n"
        "#define V sizeof(\"#include </v.h>\")\n"
        "const char s[] = R\"x(\n#include </v.h>\n)x\";\n" KERNEL;
    assert_ok(fetch(SOURCE(.text = text)));
}

static jit_status ask(const jit_source_code *code) {
    cr_assert_null(jit_source_in(context, code));
    return jit_last_status();
}

Test(compile, the_cpu_says_so_and_bad_arguments_are_named) {
    assert_fails(ask(SOURCE(.text = KERNEL)), JIT_ERROR_DEVICE, "the CPU back end cannot run it");
    assert_fails(ask(NULL), JIT_ERROR_ARGUMENT, "NULL");
    assert_fails(ask(SOURCE(.text = NULL)), JIT_ERROR_ARGUMENT, "text is NULL");
    assert_fails(ask(SOURCE(.text = "", .version = 1)), JIT_ERROR_ARGUMENT, "newer");
    assert_fails(ask(SOURCE(.text = "", .option_count = 1)), JIT_ERROR_ARGUMENT, "option 0");
    assert_fails(ask(SOURCE(.text = "", HEADER("h", NULL))), JIT_ERROR_ARGUMENT, "header 0");
    assert_fails(ask(SOURCE(.text = "", OPTION("--offload-arch=gfx908"))), JIT_ERROR_ARGUMENT,
                 "target");
    assert_fails(ask(&(jit_source_code){.text = "", .entry = "k<int>"}), JIT_ERROR_ARGUMENT,
                 "plain name");
    const jit_header twins[] = {{"h", "1"}, {"g", ""}, {"h", "2"}};
    assert_fails(ask(SOURCE(.text = "", .headers = twins, .header_count = 3)), JIT_ERROR_ARGUMENT,
                 "two headers");
    assert_fails(ask(SOURCE(.text = formatted("%*s", MAX_SOURCE_BYTES, ""))), JIT_ERROR_ARGUMENT,
                 "at most");
}

Test(compile, a_request_that_is_cut_short_is_refused) {
    text bytes = {0}, module = {0};
    assert_ok(user_source_write(SOURCE(.text = KERNEL, OPTION("-O1"), HEADER("h", "")), &bytes));
    for (size_t size = 0; size < bytes.size; size++) {
        code_request request = {
            REQUEST_SOURCE, {bytes.data, size}, .target = &(target){.name = "gfx90a"}};
        assert_fails(supply_compile(&context->supply, NULL, &request, 1, &module),
                     JIT_ERROR_ARGUMENT, "malformed");
        assert_contains(request_title_of(&request).text, "(source, gfx90a)");
    }
    text_free(&bytes);
}
