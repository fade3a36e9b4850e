#version 450
const uint LANES = 64;
layout(local_size_x = LANES) in;
layout(binding = 0) readonly buffer Input { int numbers[]; };
layout(binding = 1) buffer Total { int total[]; };
shared int partial[LANES];

void main() {
    uint me = gl_LocalInvocationIndex;
    uint count = numbers.length();
    uint stride = gl_NumWorkGroups.x * LANES;
    int sum = 0;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += stride) {
        sum += numbers[i];
    }
    partial[me] = sum;

    for (uint width = LANES / 2; width > 0; width /= 2) {
        barrier();
        if (me < width) {
            partial[me] += partial[me + width];
        }
    }
    if (me == 0) {
        atomicAdd(total[0], partial[0]);
    }
}
