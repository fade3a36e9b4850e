#version 450
// The twin of the kernel `scan_blocks`.
const uint BLOCK = 32;
layout(local_size_x = BLOCK) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Totals { uint totals[]; };
shared uint sums[BLOCK];

void main() {
    uint me = gl_LocalInvocationIndex;
    uint i = gl_GlobalInvocationID.x;
    uint count = data.length();
    uint sum = i < count ? data[i] : 0;

    for (uint reach = 1; reach < BLOCK; reach *= 2) {
        sums[me] = sum;
        barrier();
        if (me >= reach) {
            sum += sums[me - reach];
        }
        barrier();
    }

    if (i < count) {
        data[i] = sum;
    }
    if (me == BLOCK - 1) {
        totals[gl_WorkGroupID.x] = sum;
    }
}
