#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(constant_id = 0) const uint ROUNDS = 3;
const uint STEPS = ROUNDS * 4 + 1;

void main() {
    uint x = data[gl_GlobalInvocationID.x];
    uint stack[4] = uint[](1, 2, 3, 4);
    for (uint pc = 0; pc < STEPS; pc++) {
        switch ((x >> 8) % 9) {
        case 0: x += 77;
        case 1: x ^= 0x5555;
        case 2: x *= 3; break;
        case 3:
        case 4:
            if (x % 2 == 0) { x += 300; continue; }
            stack[pc % 4] += x;
            break;
        case 5:
            switch (x % 3) {
            case 0: x += 1000; break;
            default: x -= 999;
            case 1: x *= 7;
            }
            break;
        case 6:
            if (x % 16 == 3) { data[gl_GlobalInvocationID.x] = pc; return; }
        default:
            while (x % 4 != 0) x = x / 2 + stack[x % 4] % 2 * 4 & ~1u;
        }
        x = x * 0x9E3779B1 + stack[(x >> 3) % 4];
    }
    data[gl_GlobalInvocationID.x] = x;
}
