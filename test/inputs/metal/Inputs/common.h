#pragma once

#include <metal_stdlib>
using namespace metal;

#define INSTANTIATE(name, function, ...) \
  template [[host_name(name)]] [[kernel]] decltype(function<__VA_ARGS__>) function<__VA_ARGS__>;

template <typename T> METAL_FUNC T twice(T x) { return x + x; }
