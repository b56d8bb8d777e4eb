# Drops darknet-turbo into the CMake build of AlexeyAB's darknet:
#
#     cmake -S . -B build -DCMAKE_PROJECT_INCLUDE=PATH/plugin/turbo.cmake
#
# The environment's ARCHS and NVCC mean what they do in darknet-turbo's own Makefile.
include_guard(GLOBAL)
set(TURBO_PLUGIN "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(TURBO_ROOT "${TURBO_PLUGIN}" DIRECTORY)
set(TURBO_BUILD "${TURBO_ROOT}/build" CACHE PATH "Where darknet_turbo.o is, or is built")

# Where the machine has no card, these say what to build for. 52 and 75 alone are what CMake takes
# from nvcc when the user names nothing.
function(turbo_find_darknet_archs result)
  string(REGEX MATCHALL "[0-9]+" archs "${CMAKE_CUDA_ARCHITECTURES}")
  list(JOIN archs " " archs)
  string(REGEX REPLACE "^(52|75)$" "" archs "${archs}")
  set(${result} "${archs}" PARENT_SCOPE)
endfunction()

function(turbo_drop_in)
  if(NOT EXISTS "${CMAKE_SOURCE_DIR}/src/dark_cuda.c")
    message(FATAL_ERROR "turbo.cmake is for AlexeyAB's darknet")
  endif()
  set(engine "${TURBO_BUILD}/darknet_turbo.o")
  add_custom_target(turbo_engine)
  # An installed plugin has the engine ready.
  if(EXISTS "${TURBO_ROOT}/Makefile")
    turbo_find_darknet_archs(archs)
    add_custom_target(turbo_make BYPRODUCTS "${engine}" VERBATIM
      COMMAND env -u CC -u CFLAGS -u LDFLAGS -u MAKEFLAGS -u MAKELEVEL
              make --no-print-directory -C "${TURBO_ROOT}" "BUILD=${TURBO_BUILD}" "DARKNET_ARCHS=${archs}" engine)
    add_dependencies(turbo_engine turbo_make)
  endif()
  set_source_files_properties("${engine}" PROPERTIES EXTERNAL_OBJECT ON GENERATED ON)

  # The files that define a hooked function.
  set(host "${TURBO_PLUGIN}/hosts/alexeyab")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${host}/hooked.h")
  file(READ "${host}/hooked.h" hooked)
  string(REGEX MATCHALL "DNT_YIELD_[a-z][a-z_]*" macros "${hooked}")
  foreach(macro ${macros})
    string(REPLACE "DNT_YIELD_" "${CMAKE_SOURCE_DIR}/src/" stem ${macro})
    set_property(SOURCE "${stem}.c" "${stem}.cu" APPEND PROPERTY COMPILE_OPTIONS
      -include "${host}/hooked.h" -D${macro})
  endforeach()

  # The hooks join each target, whose definitions lay out the structs. Their flags undo its -Ofast.
  file(GLOB hooks "${TURBO_PLUGIN}/hosts/common/*.c" "${host}/*.c")
  set_source_files_properties(${hooks} PROPERTIES
    INCLUDE_DIRECTORIES "${TURBO_PLUGIN};${host}"
    COMPILE_OPTIONS "-D_GNU_SOURCE;-std=gnu11;-O3;-fno-fast-math;-ffp-contract=off")
  foreach(target dark darknet)
    target_sources(${target} PRIVATE ${hooks} "${engine}")
    target_link_libraries(${target} PRIVATE dl rt)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    add_dependencies(${target} turbo_engine)
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL turbo_drop_in)
