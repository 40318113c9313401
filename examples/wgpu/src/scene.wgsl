@group(0) @binding(0) var<storage, read_write> particles: array<u32>;

@compute @workgroup_size(64)
fn simulate(@builtin(global_invocation_id) id: vec3<u32>) {
    var state = particles[id.x] + id.x;
    for (var round = 0u; round < 20000u; round++) {
        state = (state ^ (state >> 15u)) * 747796405u + 2891336453u;
    }
    particles[id.x] = state;
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(index & 1u) * 4.0 - 1.0, f32(index & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

fn escape(place: vec2<f32>, rounds: u32) -> vec4<f32> {
    var z = vec2(0.0);
    for (var round = 0u; round < rounds; round++) {
        z = fract(vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + place / 256.0);
    }
    return vec4(z, 0.0, 1.0);
}

@fragment
fn shade(@builtin(position) place: vec4<f32>) -> @location(0) vec4<f32> {
    return escape(place.xy, 800u);
}

@fragment
fn tonemap(@builtin(position) place: vec4<f32>) -> @location(0) vec4<f32> {
    return escape(place.xy, 400u);
}
