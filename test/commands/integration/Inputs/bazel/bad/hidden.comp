#version 450
#extension GL_GOOGLE_include_directive : require
#include "hidden.h"
layout(local_size_x = HIDDEN) in;
void main() {}
