#version 450
const uint TILE = 16;
struct Body { vec3 position; float mass; vec3 velocity; };
layout(local_size_x = TILE) in;
layout(binding = 0) readonly buffer Before { Body before[]; };
layout(binding = 1) buffer After { Body after[]; };
layout(push_constant) uniform Values { float dt, softening; };
shared vec4 tile[TILE];

void main() {
    uint count = before.length();
    uint me = gl_LocalInvocationIndex;
    uint i = gl_GlobalInvocationID.x;
    Body body = before[min(i, count - 1)];

    vec3 acceleration = vec3(0.0);
    for (uint start = 0; start < count; start += TILE) {
        if (start + me < count) {
            Body other = before[start + me];
            tile[me] = vec4(other.position, other.mass);
        }
        barrier();
        uint filled = min(TILE, count - start);
        for (uint j = 0; j < filled; j++) {
            vec3 offset = tile[j].xyz - body.position;
            float nearness = inversesqrt(dot(offset, offset) + softening);
            acceleration += offset * (tile[j].w * nearness * nearness * nearness);
        }
        barrier();
    }

    if (i < count) {
        body.velocity += acceleration * dt;
        body.position += body.velocity * dt;
        after[i] = body;
    }
}
