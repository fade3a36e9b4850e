#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[32];

void main() {
    uint lane = gl_LocalInvocationIndex;
    tile[lane] = data[gl_GlobalInvocationID.x];
    for (uint size = 2; size <= 32; size *= 2) {
        for (uint step = size / 2; step > 0; step /= 2) {
            barrier();
            uint other = lane ^ step;
            if (other > lane && (tile[lane] > tile[other]) == ((lane & size) == 0)) {
                uint t = tile[lane];
                tile[lane] = tile[other];
                tile[other] = t;
            }
        }
    }
    barrier();
    uint low = 0, high = 32;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (tile[middle] < lane << 27) low = middle + 1; else high = middle;
    }
    data[gl_GlobalInvocationID.x] = tile[lane] + low;
}
