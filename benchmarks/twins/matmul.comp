#version 450
const uint TILE = 8;
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer C { float c[]; };
layout(push_constant) uniform Values { uint m, k, n; };
shared float aTile[TILE][TILE];
shared float bTile[TILE][TILE];

void main() {
    uint x = gl_LocalInvocationID.x;
    uint y = gl_LocalInvocationID.y;
    uint column = gl_GlobalInvocationID.x;
    uint row = gl_GlobalInvocationID.y;

    float sum = 0.0;
    for (uint start = 0; start < k; start += TILE) {
        aTile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0;
        bTile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0.0;
        barrier();
        for (uint i = 0; i < TILE; i++) {
            sum += aTile[y][i] * bTile[i][x];
        }
        barrier();
    }
    if (row < m && column < n) {
        c[row * n + column] = sum;
    }
}
