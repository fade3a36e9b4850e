#version 450
const uint BLOCK = 64;
layout(local_size_x = BLOCK) in;
layout(binding = 0) buffer Keys { uint keys[]; };
shared uint block[BLOCK];

void main() {
    uint me = gl_LocalInvocationIndex;
    uint i = gl_GlobalInvocationID.x;
    uint count = keys.length();
    block[me] = i < count ? keys[i] : 0xFFFFFFFFu;
    barrier();

    for (uint run = 2; run <= BLOCK; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            uint partner = me ^ gap;
            bool rising = (me & run) == 0;
            if (me < partner && (block[me] > block[partner]) == rising) {
                uint old = block[me];
                block[me] = block[partner];
                block[partner] = old;
            }
            barrier();
        }
    }

    if (i < count) {
        keys[i] = block[me];
    }
}
