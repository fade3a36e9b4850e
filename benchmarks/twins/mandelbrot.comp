#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) buffer Steps { uint steps[]; };
layout(push_constant) uniform Values { vec2 corner; float spacing; uint width, limit; };

uint escapeTime(vec2 c, uint limit) {
    vec2 z = vec2(0.0);
    for (uint n = 0; n < limit; n++) {
        if (dot(z, z) > 4.0) {
            return n;
        }
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    return limit;
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    uint i = pixel.y * width + pixel.x;
    if (pixel.x < width && i < steps.length()) {
        steps[i] = escapeTime(corner + vec2(pixel) * spacing, limit);
    }
}
