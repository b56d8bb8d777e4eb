# turbo.cmake's part for hank-ai's darknet. Its program and its library each take the objects of
# darknetobjlib.
set(host "${CMAKE_CURRENT_LIST_DIR}")
set(folder "${CMAKE_SOURCE_DIR}/src-lib")
include("${host}/fit.cmake")

turbo_link_engine(TARGETS darknet darknetcli DARKNET_ARCHS ${DARKNET_CUDA_ARCHITECTURES})
# An alias cannot be made under link-time optimisation. All other files keep it.
turbo_yield("${host}" "${folder}" darknetobjlib "$<$<COMPILE_LANGUAGE:CXX>:-fno-lto>")
set_source_files_properties("${host}/hooks.cpp" TARGET_DIRECTORY darknetobjlib PROPERTIES
  INCLUDE_DIRECTORIES "${TURBO_PLUGIN};${host}"
  COMPILE_OPTIONS "${TURBO_HOOK_FLAGS};-fno-lto;$<$<CXX_COMPILER_ID:Clang>:-Wno-c99-designator>")
target_sources(darknetobjlib PRIVATE "${host}/hooks.cpp")

# What darknet-turbo's tests need to link against this build.
set(objects "$<JOIN:$<TARGET_OBJECTS:darknetobjlib>, >")
if(TARGET darknetgpuobjlib)
  string(APPEND objects " $<JOIN:$<TARGET_OBJECTS:darknetgpuobjlib>, >")
endif()
set(libraries ${OpenMP_CXX_FLAGS} -flto=auto -lstdc++ -lm -pthread -ldl -lrt)
foreach(library ${DARKNET_LINK_LIBS})
  if(TARGET ${library})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL INTERFACE_LIBRARY)
      set(library "$<JOIN:$<TARGET_PROPERTY:${library},INTERFACE_LINK_LIBRARIES>, >")
    else()
      set(library "$<TARGET_FILE:${library}>")
    endif()
  endif()
  list(APPEND libraries "${library}")
endforeach()
list(JOIN libraries " " libraries)
file(GENERATE OUTPUT "${CMAKE_BINARY_DIR}/obj/darknet_turbo.facts" CONTENT
"host hank
source ${CMAKE_SOURCE_DIR}
flags -D$<JOIN:$<TARGET_PROPERTY:darknetobjlib,COMPILE_DEFINITIONS>, -D> -isystem $<JOIN:$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:darknetobjlib,INCLUDE_DIRECTORIES>>, -isystem >
objects ${objects} ${TURBO_BUILD}/darknet_turbo.o
libraries ${libraries}
" CONDITION "$<COMPILE_LANGUAGE:CXX>")
