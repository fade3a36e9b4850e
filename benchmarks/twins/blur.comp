#version 450
const float WEIGHTS[3] = float[](0.25, 0.5, 0.25);
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Input { float sharp[]; };
layout(binding = 1) buffer Output { float blurred[]; };
layout(push_constant) uniform Values { ivec2 size; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, size))) {
        return;
    }

    float sum = 0.0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            ivec2 near = clamp(pixel + ivec2(dx, dy), ivec2(0), size - 1);
            sum += WEIGHTS[dx + 1] * WEIGHTS[dy + 1] * sharp[near.y * size.x + near.x];
        }
    }
    blurred[pixel.y * size.x + pixel.x] = sum;
}
