"""Shaders in WGSL and GLSL. Each piece is written as text, and as Python that gives its result."""
