# Builds libclearwing_fft where VkFFT 1.2 and the OpenCL headers are installed. Without it, all
# Fourier transforms use Clearwing's own kernels.
find_path(VKFFT_FOLDER vkFFT.h)
find_path(OPENCL_HEADER_FOLDER CL/cl.h)
if(VKFFT_FOLDER)
  file(STRINGS "${VKFFT_FOLDER}/vkFFT.h" vkfft_version REGEX "return 102(2[6-9]|3[0-9]);")
endif()
# With /usr/include itself on its path, a cross compiler would see this machine's C library.
set(outside_headers "${generated}/outside")
if(OPENCL_HEADER_FOLDER)
  file(COPY "${OPENCL_HEADER_FOLDER}/CL" DESTINATION "${outside_headers}")
endif()
if(vkfft_version AND OPENCL_HEADER_FOLDER)
  file(COPY "${VKFFT_FOLDER}/vkFFT.h" DESTINATION "${outside_headers}")
  add_library(clearwing_fft MODULE src/fft/plan.c src/fft/engine_as_opencl.c src/support/text.c)
  target_include_directories(clearwing_fft SYSTEM PRIVATE "${outside_headers}")
  target_link_libraries(clearwing_fft PRIVATE clearwing clearwing_platform)
  # VkFFT only prints source, so optimising it would cost build time and gain nothing.
  set_source_files_properties(src/fft/plan.c PROPERTIES COMPILE_OPTIONS "-O0;-g0;-fno-sanitize=all")
  list(APPEND package_targets clearwing_fft)
  # Its licence, which opens the header, has to go wherever the library does.
  file(READ "${VKFFT_FOLDER}/vkFFT.h" vkfft_opening LIMIT 4096)
  string(REGEX REPLACE "#ifndef.*" "" vkfft_licence "${vkfft_opening}")
  file(WRITE "${generated}/VkFFT-LICENSE.txt" "${vkfft_licence}")
  list(APPEND package_notices "${generated}/VkFFT-LICENSE.txt")
else()
  message(STATUS "Building without VkFFT (libvkfft-dev 1.2.26 or a later 1.2, opencl-c-headers)")
endif()
