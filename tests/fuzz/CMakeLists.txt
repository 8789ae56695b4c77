# A project of its own, since libFuzzer needs clang and only the readers. `run` builds it.
cmake_minimum_required(VERSION 3.18)
project(optlua_fuzz LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET libarchive libutf8proc zlib)

get_filename_component(src ../../src ABSOLUTE)
add_compile_options(-std=c11 -O1 -g -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_compile_definitions(_GNU_SOURCE)
add_link_options(-fsanitize=fuzzer,address,undefined)
include_directories(${src})

file(GLOB readers CONFIGURE_DEPENDS ${src}/io/*.c ${src}/core/*.c)
list(REMOVE_ITEM readers ${src}/core/threads.c)
add_library(readers STATIC ${readers} one_thread.c)
target_link_libraries(readers PUBLIC PkgConfig::FORMATS csv m)

set(names npy npz idx mtx csv libsvm)
set(formats OL_NPY OL_NPZ OL_IDX OL_MARKET OL_CSV OL_UNKNOWN_FORMAT)
foreach(name format IN ZIP_LISTS names formats)
  add_executable(fuzz_${name} fuzz_readers.c)
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_FORMAT=${format})
  target_link_libraries(fuzz_${name} PRIVATE readers)
endforeach()
