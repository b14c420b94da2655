"""Vector instructions an element on gfx942, in f16: each activation beside its usual spelling.

Both sides take 8 elements to a lane. The count is static, from the last branch before the wide load
to the wide store.
"""

import ctypes
import re
import subprocess
import tempfile
from pathlib import Path

from common import BUILD, table

SOFTPLUS = "(x > 20 ? x : log1pf(expf(x)))"
USUAL = {
    "relu(x)": "x > 0 ? x : 0",
    "leaky_relu(x)": "x > 0 ? x : 0.01f*x",
    "relu6(x)": "fminf(fmaxf(x, 0), 6)",
    "bounded_relu(x, 4)": "fminf(fmaxf(x, 0), 4)",
    "hardtanh(x)": "fminf(fmaxf(x, -1), 1)",
    "clip_v2(x, -2, 3)": "fminf(fmaxf(x, -2), 3)",
    "linear(x, 2, 3)": "2*x + 3",
    "hardsigmoid(x)": "fminf(fmaxf(x + 3, 0), 6)/6",
    "hardswish(x)": "x*fminf(fmaxf(x + 3, 0), 6)/6",
    "softsign(x)": "x/(1 + fabsf(x))",
    "elu(x)": "x > 0 ? x : expm1f(x)",
    "selu(x)": "1.050701f*(x > 0 ? x : 1.6732632f*expm1f(x))",
    "celu(x, 2)": "x > 0 ? x : 2*expm1f(x/2)",
    "sigmoid(x)": "1/(1 + expf(-x))",
    "logsigmoid(x)": "fminf(x, 0) - log1pf(expf(-fabsf(x)))",
    "softplus(x)": SOFTPLUS,
    "tanh(x)": "tanhf(x)",
    "silu(x)": "x/(1 + expf(-x))",
    "swish(x, 1.5)": "x/(1 + expf(-1.5f*x))",
    "mish(x)": f"x*tanhf{SOFTPLUS}",
    "gelu(x)": "0.5f*x*(1 + erff(0.70710678f*x))",
    "gelu_tanh(x)": "0.5f*x*(1 + tanhf(0.7978846f*(x + 0.044715f*x*x*x)))",
    "gelu_quick(x)": "x/(1 + expf(-1.702f*x))",
}
KERNEL = """
typedef _Float16 halves __attribute__((ext_vector_type(8)));
extern "C" __global__ void op(halves *out, const halves *in, unsigned count) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= count) return;
    halves v = in[i];
    #pragma unroll
    for (int j = 0; j < 8; j++) { float x = v[j]; v[j] = %s; }
    out[i] = v;
}
"""


def open_hiprtc() -> ctypes.CDLL:
    report = subprocess.run([BUILD / "hipjit", "doctor"], capture_output=True, text=True).stdout
    found = re.search(r"hipRTC +ok +(\S+)", report)
    if not found:
        raise SystemExit(report)
    return ctypes.CDLL(found[1])


def usual_code(hiprtc: ctypes.CDLL, maths: str) -> bytes:
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    hiprtc.hiprtcCreateProgram(
        ctypes.byref(program), (KERNEL % maths).encode(), b"op", 0, None, None
    )
    if hiprtc.hiprtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"--offload-arch=gfx942")):
        raise SystemExit(f"hipRTC refused {maths}")
    hiprtc.hiprtcGetCodeSize(program, ctypes.byref(size))
    code = ctypes.create_string_buffer(size.value)
    hiprtc.hiprtcGetCode(program, code)
    return code.raw


def our_code(expression: str) -> bytes:
    options = ["--dtype", "f16", "--arch", "gfx942", "--emit", "code"]
    return subprocess.check_output(
        [BUILD / "hipjit", "compile", expression, *options], stderr=subprocess.DEVNULL
    )


def count(code: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "code")
        path.write_bytes(code)
        listing = subprocess.check_output(["llvm-objdump-19", "-d", path], text=True)
    start = max(listing.rfind("s_cbranch", 0, listing.index("global_load_dwordx4")), 0)
    return listing.count("\tv_", start, listing.index("global_store_dwordx4")) / 8


def main() -> None:
    hiprtc = open_hiprtc()
    rows = (
        [
            f"`{name}`",
            *(
                f"{count(code):.1f}"
                for code in (
                    our_code(name),
                    usual_code(hiprtc, maths),
                    our_code(f"backward {name}"),
                )
            ),
        ]
        for name, maths in USUAL.items()
    )
    print(table(["gfx942, f16", "hipjit", "the usual way", "hipjit, backward"], rows))


main()
