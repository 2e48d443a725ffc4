# The CMake package of mtlc: `find_package(mtlc)`. docs/reference/building.md is its manual.
#
#   mtlc::mtlc             the compiler
#   mtlc::runtime          the C API, as a static library
#   mtlc::runtime_shared   the same, as a shared library
#   mtlc_add_executable()  compiles kernels

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(mtlc_FOUND FALSE)
  set(mtlc_NOT_FOUND_MESSAGE "mtlc needs CMake 3.21 or later")
  return()
endif()
cmake_policy(VERSION 3.21...3.31)

# This file is in lib/cmake/mtlc of the archive, or in tools/cmake of a checkout.
get_filename_component(_mtlc_top "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
if(EXISTS "${_mtlc_top}/crates/mtlc-capi/include")
  set(_mtlc_programs "${_mtlc_top}/target/release")
  set(_mtlc_libraries "${_mtlc_top}/target/release")
  set(_mtlc_headers "${_mtlc_top}/crates/mtlc-capi/include")
else()
  get_filename_component(_mtlc_programs "${_mtlc_top}/../bin" ABSOLUTE)
  set(_mtlc_libraries "${_mtlc_top}")
  get_filename_component(_mtlc_headers "${_mtlc_top}/../include" ABSOLUTE)
endif()

# The compiler runs on the host, also when the project is for another system.
find_program(MTLC_PROGRAM mtlc HINTS "${_mtlc_programs}" NO_CMAKE_FIND_ROOT_PATH
  DOC "The mtlc compiler")
if(NOT MTLC_PROGRAM)
  set(mtlc_FOUND FALSE)
  set(mtlc_NOT_FOUND_MESSAGE
    "mtlc is neither in ${_mtlc_programs} nor on PATH; set MTLC_PROGRAM to its path")
  return()
endif()
if(NOT TARGET mtlc::mtlc)
  add_executable(mtlc::mtlc IMPORTED)
  set_target_properties(mtlc::mtlc PROPERTIES IMPORTED_LOCATION "${MTLC_PROGRAM}")
endif()

set(MTLC_RUNTIME_DIR "${_mtlc_libraries}" CACHE PATH "The folder of libmtlc for the project's target")
if(APPLE)
  set(_mtlc_system "-framework Metal" "-framework Foundation" "-framework CoreGraphics" objc iconv)
  set(_mtlc_shared "${MTLC_RUNTIME_DIR}/libmtlc.dylib")
  set(_mtlc_soname "@rpath/libmtlc.dylib")
else()
  set(_mtlc_system pthread dl m)
  set(_mtlc_shared "${MTLC_RUNTIME_DIR}/libmtlc.so")
  set(_mtlc_soname libmtlc.so)
endif()
if(NOT TARGET mtlc::runtime AND EXISTS "${MTLC_RUNTIME_DIR}/libmtlc.a")
  add_library(mtlc::runtime STATIC IMPORTED)
  set_target_properties(mtlc::runtime PROPERTIES
    IMPORTED_LOCATION "${MTLC_RUNTIME_DIR}/libmtlc.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_mtlc_headers}"
    INTERFACE_LINK_LIBRARIES "${_mtlc_system}")
endif()
if(NOT TARGET mtlc::runtime_shared AND EXISTS "${_mtlc_shared}")
  add_library(mtlc::runtime_shared SHARED IMPORTED)
  set_target_properties(mtlc::runtime_shared PROPERTIES
    IMPORTED_LOCATION "${_mtlc_shared}"
    IMPORTED_SONAME "${_mtlc_soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${_mtlc_headers}")
endif()
foreach(_mtlc_name top programs libraries headers system shared soname)
  unset(_mtlc_${_mtlc_name})
endforeach()

# mtlc_add_executable(NAME [SOURCES] FILE... [HAT] [C_HEADER] [OUTPUT FILE] [PLATFORM NAME] [TUNING FILE]
#                     [INCLUDE_DIRECTORIES DIR...] [DEFINES NAME[=V]...] [OPTIONS FLAG...])
function(mtlc_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "HAT;C_HEADER" "OUTPUT;PLATFORM;TUNING" "SOURCES;INCLUDE_DIRECTORIES;DEFINES;OPTIONS")
  set(inputs "")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND inputs "${source}")
  endforeach()
  if(NOT inputs)
    message(FATAL_ERROR "mtlc_add_executable(${name}) needs a source")
  endif()
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT "${name}.mtl1")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(GET arg_OUTPUT PARENT_PATH output_folder)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.mtlc")

  set(flags ${arg_OPTIONS})
  foreach(include IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT include MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH include NORMALIZE)
    endif()
    list(APPEND flags "$<$<BOOL:${include}>:-I$<JOIN:${include},$<SEMICOLON>-I>>")
  endforeach()
  if(arg_TUNING)
    cmake_path(ABSOLUTE_PATH arg_TUNING NORMALIZE)
    list(APPEND flags --tuning "${arg_TUNING}")
  endif()
  list(TRANSFORM arg_DEFINES PREPEND -D)
  if(NOT arg_PLATFORM AND CMAKE_SYSTEM_NAME MATCHES "^(iOS|tvOS|visionOS)$")
    string(TOLOWER "${CMAKE_SYSTEM_NAME}" arg_PLATFORM)
    if(arg_PLATFORM STREQUAL ios AND CMAKE_OSX_SYSROOT MATCHES "[Ss]imulator")
      set(arg_PLATFORM ios-simulator)
    endif()
  endif()
  if(arg_PLATFORM AND NOT arg_OPTIONS MATCHES "(^|;)--platform")
    list(APPEND flags --platform "${arg_PLATFORM}")
  endif()
  # Away from a Mac, it is no news that Apple's tools are missing.
  if(NOT CMAKE_HOST_APPLE AND NOT "--quiet" IN_LIST flags AND NOT "-q" IN_LIST flags)
    list(APPEND flags --quiet)
  endif()

  # The executable comes first, because the depfile names it.
  set(outputs "${arg_OUTPUT}" "${arg_OUTPUT}.json")
  if(arg_C_HEADER)
    list(APPEND flags --emit "c-header=${folder}/${name}.h")
    list(APPEND outputs "${folder}/${name}.h")
  endif()
  if(arg_HAT)
    if(NOT TARGET mtlc::runtime)
      message(FATAL_ERROR "mtlc_add_executable(${name} HAT) needs libmtlc.a, which is not in "
        "${MTLC_RUNTIME_DIR}; set MTLC_RUNTIME_DIR to its folder")
    endif()
    if(NOT CMAKE_C_COMPILER_LOADED)
      message(FATAL_ERROR "mtlc_add_executable(${name} HAT) needs C among the project's languages")
    endif()
    list(APPEND flags --emit "hat-source=${folder}/${name}.hat")
    list(APPEND outputs "${folder}/${name}.hat" "${folder}/${name}.hat.c")
  endif()

  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}" "${output_folder}"
    COMMAND mtlc::mtlc compile ${inputs} -o "${arg_OUTPUT}" --depfile "${folder}/${name}.d"
      ${arg_DEFINES} ${flags}
    DEPENDS ${inputs} "${MTLC_PROGRAM}"
    DEPFILE "${folder}/${name}.d"
    COMMENT "Compiling the kernels of ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)

  if(arg_HAT)
    add_library(${name} STATIC ${outputs})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${name} PRIVATE mtlc::runtime)
    # The source would find its weights by __FILE__, which the project's flags may rewrite. It holds
    # their hash, and so is compiled again when they change.
    target_compile_definitions(${name} PRIVATE "MTLC_HAT_WEIGHTS=\"${folder}/${name}.hat.c.weights\"")
  else()
    add_library(${name} INTERFACE ${outputs})
  endif()
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${name} PROPERTIES MTLC_EXECUTABLE "${arg_OUTPUT}")
  set_property(TARGET ${name} APPEND PROPERTY ADDITIONAL_CLEAN_FILES
    "${arg_OUTPUT}.safetensors" "${folder}/${name}.hat.c.weights")
endfunction()
