# The macros, for FetchContent with SOURCE_SUBDIR usdt, or add_subdirectory. It installs nothing.
cmake_minimum_required(VERSION 3.18)
project(traceprobe LANGUAGES NONE)

add_library(traceprobe_macros INTERFACE)
target_include_directories(traceprobe_macros SYSTEM INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
add_library(traceprobe::traceprobe ALIAS traceprobe_macros)

add_library(traceprobe_perfetto INTERFACE)
target_include_directories(traceprobe_perfetto SYSTEM INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/perfetto")
target_link_libraries(traceprobe_perfetto INTERFACE traceprobe_macros)
add_library(traceprobe::perfetto ALIAS traceprobe_perfetto)
