# Drops darknet-turbo into the CMake build of AlexeyAB's or hank-ai's darknet:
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
  string(REGEX MATCHALL "[0-9]+" archs "${ARGN}")
  list(JOIN archs " " archs)
  string(REGEX REPLACE "^(52|75)$" "" archs "${archs}")
  set(${result} "${archs}" PARENT_SCOPE)
endfunction()

# Links the engine into these targets. DARKNET_ARCHS are those that darknet itself is built for.
function(turbo_link_engine)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "" "TARGETS;DARKNET_ARCHS")
  set(engine "${TURBO_BUILD}/darknet_turbo.o")
  add_custom_target(turbo_engine)
  # An installed plugin has the engine ready.
  if(EXISTS "${TURBO_ROOT}/Makefile")
    turbo_find_darknet_archs(archs ${given_DARKNET_ARCHS})
    add_custom_target(turbo_make BYPRODUCTS "${engine}" VERBATIM
      COMMAND env -u CC -u CFLAGS -u LDFLAGS -u MAKEFLAGS -u MAKELEVEL
              make --no-print-directory -C "${TURBO_ROOT}" "BUILD=${TURBO_BUILD}" "DARKNET_ARCHS=${archs}" engine)
    add_dependencies(turbo_engine turbo_make)
  endif()
  set_source_files_properties("${engine}" TARGET_DIRECTORY ${given_TARGETS}
    PROPERTIES EXTERNAL_OBJECT ON GENERATED ON)
  foreach(target ${given_TARGETS})
    target_sources(${target} PRIVATE "${engine}")
    target_link_libraries(${target} PRIVATE dl rt)
    add_dependencies(${target} turbo_engine)
  endforeach()
endfunction()

# Makes the functions in the host's hooked.h yield. Their files are in `folder`, and `target` builds them.
function(turbo_yield host folder target)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${host}/hooked.h")
  file(READ "${host}/hooked.h" hooked)
  string(REGEX MATCHALL "DNT_YIELD_[a-z][a-z_]*" macros "${hooked}")
  foreach(macro ${macros})
    string(REPLACE "DNT_YIELD_" "${folder}/" stem ${macro})
    set_property(SOURCE "${stem}.c" "${stem}.cpp" "${stem}.cu" TARGET_DIRECTORY ${target}
      APPEND PROPERTY COMPILE_OPTIONS -include "${host}/hooked.h" -D${macro} ${ARGN})
  endforeach()
endfunction()

# These come after the host's flags, and undo its -Ofast.
set(TURBO_HOOK_FLAGS -O3 -fno-fast-math -ffp-contract=off)

function(turbo_drop_in)
  if(EXISTS "${CMAKE_SOURCE_DIR}/src-lib")
    include("${TURBO_PLUGIN}/hosts/hank/drop_in.cmake")
  elseif(EXISTS "${CMAKE_SOURCE_DIR}/src/dark_cuda.c")
    include("${TURBO_PLUGIN}/hosts/alexeyab/drop_in.cmake")
  else()
    message(FATAL_ERROR "turbo.cmake is for AlexeyAB's or hank-ai's darknet")
  endif()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL turbo_drop_in)
