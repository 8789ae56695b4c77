# Compiles each file of src/kernels/typed once for every element type and instruction set.
# The files directly in it are for the floating types; those in any/ also get int64, and those in
# float64/ only that.
file(GLOB real_kernels CONFIGURE_DEPENDS src/kernels/typed/*.c)
file(GLOB any_kernels CONFIGURE_DEPENDS src/kernels/typed/any/*.c)
file(GLOB float64_kernels CONFIGURE_DEPENDS src/kernels/typed/float64/*.c)

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  target_link_libraries(optlua_core PUBLIC mvec)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw -mprefer-vector-width=512)

foreach(isa IN LISTS instruction_sets)
  foreach(type float64 float32 int64)
    set(sources ${any_kernels})
    if(NOT type STREQUAL int64)
      list(APPEND sources ${real_kernels})
    endif()
    if(type STREQUAL float64)
      list(APPEND sources ${float64_kernels})
    endif()
    if(NOT sources)
      continue()
    endif()
    string(TOUPPER ${type} type_macro)
    add_library(kernels_${isa}_${type} OBJECT ${sources})
    target_compile_options(kernels_${isa}_${type} PRIVATE -fwrapv ${${isa}_flags})
    target_compile_definitions(kernels_${isa}_${type} PRIVATE OL_FOR_${type_macro}
                                                              OL_SUFFIX=${isa}_${type})
    # Tools that read the compile commands need to see each file only once.
    if(NOT "${isa}_${type}" STREQUAL baseline_float64)
      set_target_properties(kernels_${isa}_${type} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    target_sources(optlua_core PRIVATE $<TARGET_OBJECTS:kernels_${isa}_${type}>)
  endforeach()
endforeach()
