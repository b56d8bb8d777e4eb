# turbo.cmake's part for AlexeyAB's darknet.
set(host "${CMAKE_CURRENT_LIST_DIR}")
turbo_link_engine(TARGETS dark darknet DARKNET_ARCHS ${CMAKE_CUDA_ARCHITECTURES})
turbo_yield("${host}" "${CMAKE_SOURCE_DIR}/src" dark)

# The hooks join each target, whose definitions lay out the structs.
file(GLOB hooks "${TURBO_PLUGIN}/hosts/common/*.c" "${host}/*.c")
set_source_files_properties(${hooks} PROPERTIES
  INCLUDE_DIRECTORIES "${TURBO_PLUGIN};${host}"
  COMPILE_OPTIONS "-D_GNU_SOURCE;-std=gnu11;${TURBO_HOOK_FLAGS}")
foreach(target dark darknet)
  target_sources(${target} PRIVATE ${hooks})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endforeach()
