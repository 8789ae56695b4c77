# A project of its own, since libFuzzer needs clang. `run` builds it.
cmake_minimum_required(VERSION 3.18)
project(optlua_fuzz LANGUAGES C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET libarchive libutf8proc zlib)

get_filename_component(src ../../src ABSOLUTE)
set(watched -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_compile_options(-std=c11)
add_compile_definitions(_GNU_SOURCE)
add_link_options(-fsanitize=fuzzer,address,undefined)
include_directories(${src})

file(GLOB readers CONFIGURE_DEPENDS ${src}/io/*.c ${src}/core/*.c)
list(REMOVE_ITEM readers ${src}/core/threads.c)
add_library(readers STATIC ${readers})
add_library(one_thread OBJECT one_thread.c)
target_compile_options(readers PUBLIC ${watched})
target_link_libraries(readers PUBLIC PkgConfig::FORMATS csv m)

set(names npy npz idx mtx csv libsvm)
set(formats OL_NPY OL_NPZ OL_IDX OL_MARKET OL_CSV OL_UNKNOWN_FORMAT)
foreach(name format IN ZIP_LISTS names formats)
  add_executable(fuzz_${name} fuzz_readers.c)
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_FORMAT=${format})
  target_link_libraries(fuzz_${name} PRIVATE one_thread readers)
endforeach()

# These need all of optlua. What reads stored files is watched, and the rest of the core comes from
# the ordinary build.
pkg_check_modules(REST REQUIRED IMPORTED_TARGET lua5.4 openblas lapacke)
file(GLOB bindings CONFIGURE_DEPENDS ${src}/bind/*.c ${src}/bind/*/*.c)
file(GLOB storing CONFIGURE_DEPENDS ${src}/solve/*.c ${src}/bind/solve/*.c ${src}/bind/data/*.c
     ${src}/bind/experiment/contents.c)
list(REMOVE_ITEM bindings ${storing})
set_source_files_properties(${storing} PROPERTIES COMPILE_OPTIONS "${watched}")
add_library(module OBJECT ${bindings} ${storing})
target_compile_definitions(module PRIVATE OPTLUA_VERSION="fuzz")
target_link_libraries(module PUBLIC PkgConfig::REST)

foreach(name packed checkpoint)
  add_executable(fuzz_${name} fuzz_stored.c)
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET="${name}" FUZZ_ROOT="${src}/..")
  target_link_libraries(fuzz_${name} PRIVATE module readers ${src}/../build/liboptlua_core.a)
endforeach()
