#version 450
#extension GL_EXT_control_flow_attributes : require
const uint BLOCK = 4;
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer C { float c[]; };
layout(push_constant) uniform Values { uint m, k, n; };

void main() {
    uint top = gl_GlobalInvocationID.y * BLOCK;
    uint left = gl_GlobalInvocationID.x * BLOCK;
    if (top >= m || left >= n) {
        return;
    }
    float sums[BLOCK][BLOCK];
    [[unroll]] for (uint y = 0; y < BLOCK; y++) {
        [[unroll]] for (uint x = 0; x < BLOCK; x++) {
            sums[y][x] = 0.0;
        }
    }
    for (uint step = 0; step < k; step++) {
        float rowOfB[BLOCK];
        [[unroll]] for (uint x = 0; x < BLOCK; x++) {
            rowOfB[x] = b[step * n + min(left + x, n - 1)];
        }
        [[unroll]] for (uint y = 0; y < BLOCK; y++) {
            float factor = a[min(top + y, m - 1) * k + step];
            [[unroll]] for (uint x = 0; x < BLOCK; x++) {
                sums[y][x] += factor * rowOfB[x];
            }
        }
    }
    [[unroll]] for (uint y = 0; y < BLOCK; y++) {
        [[unroll]] for (uint x = 0; x < BLOCK; x++) {
            if (top + y < m && left + x < n) {
                c[(top + y) * n + left + x] = sums[y][x];
            }
        }
    }
}
