// Fills one image with another, at any size.
@group(0) @binding(0) var small: texture_2d<f32>;
@group(0) @binding(1) var large: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var smoother: sampler;

@compute @workgroup_size(8, 8)
fn enlarge(@builtin(global_invocation_id) id: vec3u) {
  let place = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(large));
  textureStore(large, id.xy, textureSampleLevel(small, smoother, place, 0.0));
}
