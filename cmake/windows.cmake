# The toolchain file for 64-bit Windows, with Debian's mingw-w64.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-win32)
set(CMAKE_CROSSCOMPILING_EMULATOR "${CMAKE_CURRENT_LIST_DIR}/../scripts/with-wine")

# The universal C runtime is part of Windows 10, and is Python's too, so they share descriptors and
# exit handlers. This compiler would take the older msvcrt.dll, and a DLL of its own.
set(CMAKE_C_FLAGS_INIT "-D_UCRT -D__MSVCRT_VERSION__=0xE00 -D_WIN32_WINNT=0x0A00")
set(CMAKE_C_STANDARD_LIBRARIES
    "-nodefaultlibs -Wl,--start-group -lmingw32 -lmingwex -lgcc -lgcc_eh -lucrt -Wl,--end-group \
-lkernel32 -ladvapi32 -lbcrypt -lntdll"
    CACHE STRING "")
