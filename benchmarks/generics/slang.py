"""Keeps Slang's compiler warm: `slang.py LIBRARY SOURCE MODULE FLAG…`.

For each line of input it compiles SOURCE to MODULE, and prints the CPU seconds that this took. It calls the
C interface of the library that slangpy ships, since slangpy itself makes SPIR-V only as part of a pipeline.
"""

import ctypes
import sys
import time
from ctypes import c_char_p, c_size_t, c_void_p
from pathlib import Path

library, source, module, *flags = sys.argv[1:]
slang = ctypes.CDLL(library)
slang.spCreateCompileRequest.restype = c_void_p
slang.spGetDiagnosticOutput.restype = c_char_p
slang.spGetEntryPointCode.restype = c_void_p

# A `SlangGlobalSessionDesc`: its size, the versions of the API and of the language, whether GLSL is on, and spare words.
description = (ctypes.c_uint32 * 20)(80, 0, 2025, "-allow-glsl" in flags)
session = c_void_p()
if slang.slang_createGlobalSession2(description, ctypes.byref(session)) < 0:
    sys.exit("Slang cannot start")

words = [source, "-target", "spirv", "-entry", "main", "-stage", "compute", *flags, "-o", module]
arguments = (c_char_p * len(words))(*(word.encode() for word in words))

for _ in sys.stdin:
    start = time.process_time()
    request = c_void_p(slang.spCreateCompileRequest(session))
    status = slang.spProcessCommandLineArguments(request, arguments, len(words))
    if status < 0 or slang.spCompile(request) < 0:
        sys.exit(slang.spGetDiagnosticOutput(request).decode())
    size = c_size_t()
    code = slang.spGetEntryPointCode(request, 0, ctypes.byref(size))
    seconds = time.process_time() - start
    Path(module).write_bytes(ctypes.string_at(code, size.value))
    slang.spDestroyCompileRequest(request)
    print(seconds, flush=True)
