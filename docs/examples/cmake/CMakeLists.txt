# cmake -G Ninja -B build -DCMAKE_PREFIX_PATH=/where/mtlc/is && cmake --build build && build/example
cmake_minimum_required(VERSION 3.21)
project(example C)

find_package(mtlc REQUIRED)

mtlc_add_executable(kernels kernels/amplify.cl HAT OPTIONS --threadgroup-size 64)

add_executable(example main.c)
target_link_libraries(example PRIVATE kernels)
