// Bobbing boxes under a sun and four coloured lights. Every view is orthographic.

struct Box { centre: vec4f, half_size: vec4f }
struct Light { place: vec4f, color: vec4f }
struct Constants { seconds: f32, cascade: u32 }

var<immediate> constants: Constants;

// A vertex shader may not declare a buffer as writable, hence two names for one.
@group(0) @binding(0) var<storage, read_write> new_boxes: array<Box>;
@group(0) @binding(0) var<storage> boxes: array<Box>;
@group(0) @binding(1) var<storage> lights: array<Light, 4>;
@group(0) @binding(2) var near_shadows: texture_2d<f32>;
@group(0) @binding(3) var far_shadows: texture_2d<f32>;
@group(0) @binding(4) var depths: texture_2d<f32>;
@group(0) @binding(5) var albedos: texture_storage_2d<rgba8unorm, read>;
@group(0) @binding(6) var normals: texture_storage_2d<rgba8unorm, read>;
@group(0) @binding(7) var lit: texture_storage_2d<rgba8unorm, read_write>;
@group(0) @binding(8) var glow: texture_storage_2d<rgba8unorm, read_write>;
@group(0) @binding(9) var output: texture_storage_2d<rgba8unorm, write>;

const TO_EYE = vec3(0.58, 0.57, 0.58);
const TO_SUN = vec3(-0.5, 0.75, 0.43);
const VIEW = vec3(9.6, 5.4, 16.0);
// `lit` has 8 bits a channel, and holds light up to this.
const RANGE = 4.0;

// The columns point right, down and toward the viewer.
fn axes(toward: vec3f) -> mat3x3f {
    let back = normalize(toward);
    let right = normalize(cross(vec3(0.0, 1.0, 0.0), back));
    return mat3x3(right, cross(right, back), back);
}

fn project(world: vec3f, toward: vec3f, extent: vec3f) -> vec3f {
    let seen = world * axes(toward) / extent;
    return vec3(seen.xy, seen.z * 0.5 + 0.5);
}

fn from_sun(world: vec3f, cascade: u32) -> vec3f {
    return project(world, TO_SUN, vec3(vec2(4.0 + 7.0 * f32(cascade)), 16.0));
}

@compute @workgroup_size(8)
fn animate(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 0u {
        new_boxes[0] = Box(vec4(0.0, -0.1, 0.0, 0.0), vec4(7.0, 0.1, 7.0, 0.0));
    } else if id.x < arrayLength(&new_boxes) {
        let place = (vec2f(vec2((id.x - 1u) % 7u, (id.x - 1u) / 7u)) - 3.0) * 1.7;
        let height = 0.5 + 0.35 * sin(2.0 * constants.seconds - length(place));
        new_boxes[id.x] = Box(vec4(place.x, height, place.y, 0.0), vec4(0.4, height, 0.4, 0.0));
    }
}

struct Corner { world: vec3f, normal: vec3f }

// A box has 36 vertices: two triangles on each of six faces.
fn corner(vertex: u32) -> Corner {
    let face = vertex / 6u % 6u;
    let side = f32(face % 2u) * 2.0 - 1.0;
    let normal = select(vec3(0.0), vec3(side), vec3(face / 2u) == vec3(0u, 1u, 2u));
    let quad = vertex % 3u + vertex / 3u % 2u;
    let across = vec2f(vec2(quad & 1u, quad >> 1u)) * 2.0 - 1.0;
    let unit = normal + normal.yzx * across.x + normal.zxy * across.y;
    let shape = boxes[vertex / 36u];
    return Corner(shape.centre.xyz + unit * shape.half_size.xyz, normal);
}

@vertex
fn shadow_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4(from_sun(corner(vertex).world, constants.cascade), 1.0);
}

struct Surface {
    @builtin(position) place: vec4f,
    @location(0) albedo: vec3f,
    @location(1) normal: vec3f,
}

@vertex
fn surface_vertex(@builtin(vertex_index) vertex: u32) -> Surface {
    let at = corner(vertex);
    let albedo = 0.6 + 0.25 * sin(f32(vertex / 36u) * vec3(1.3, 2.1, 2.9));
    return Surface(vec4(project(at.world, TO_EYE, VIEW), 1.0), albedo, at.normal);
}

struct GBuffer { @location(0) albedo: vec4f, @location(1) normal: vec4f }

@fragment
fn surface_fragment(surface: Surface) -> GBuffer {
    return GBuffer(vec4(surface.albedo, 1.0), vec4(surface.normal * 0.5 + 0.5, 1.0));
}

fn sunlight(world: vec3f) -> f32 {
    let is_near = all(abs(from_sun(world, 0u).xy) < vec2(1.0));
    let seen = from_sun(world, u32(!is_near));
    let last = vec2f(textureDimensions(near_shadows) - 1u);
    let texel = vec2i(round(saturate(seen.xy * 0.5 + 0.5) * last));
    let near = textureLoad(near_shadows, texel, 0).x;
    return step(select(textureLoad(far_shadows, texel, 0).x, near, is_near), seen.z);
}

@compute @workgroup_size(8, 8)
fn lighting(@builtin(global_invocation_id) id: vec3u) {
    let screen = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(depths));
    let seen = vec3(screen, textureLoad(depths, id.xy, 0).x) * 2.0 - 1.0;
    let world = axes(TO_EYE) * (seen * VIEW);
    let normal = textureLoad(normals, id.xy).xyz * 2.0 - 1.0;
    let sun = sunlight(world + 0.12 * normal) * max(dot(normal, TO_SUN), 0.0);
    var light = vec3(0.08, 0.1, 0.15) + sun * vec3(1.0, 0.9, 0.7);
    for (var index = 0; index < 4; index++) {
        let to = lights[index].place.xyz - world;
        light += lights[index].color.rgb * max(dot(normal, normalize(to)), 0.0) / dot(to, to);
    }
    textureStore(lit, id.xy, vec4(light * textureLoad(albedos, id.xy).rgb / RANGE, 1.0));
}

@compute @workgroup_size(8, 8)
fn bloom(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(glow)) {
        return;
    }
    let last = vec2i(textureDimensions(lit)) - 1;
    var sum = vec3(0.0);
    for (var tap = 0; tap < 25; tap++) {
        let texel = vec2i(id.xy) * 4 + vec2(tap % 5, tap / 5) * 3 - 4;
        sum += max(textureLoad(lit, clamp(texel, vec2(0), last)).rgb - 1.0 / RANGE, vec3(0.0));
    }
    textureStore(glow, id.xy, vec4(sum / 25.0, 1.0));
}

@compute @workgroup_size(8, 8)
fn tonemap(@builtin(global_invocation_id) id: vec3u) {
    let light = (textureLoad(lit, id.xy).rgb + textureLoad(glow, id.xy / 4u).rgb) * RANGE;
    textureStore(output, id.xy, vec4(sqrt(light / (1.0 + light)), 1.0));
}
