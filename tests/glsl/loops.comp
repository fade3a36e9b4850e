#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };

uint collatz(uint n) {
    uint steps = 0;
    while (n > 1) {
        if (steps > 40) return 99;
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        steps++;
    }
    return steps;
}

uint search(uint x) {
    for (uint i = 0; i < 5; i++) {
        for (uint j = i; j < 7; j++) {
            if ((x >> j & 3) == 0) continue;
            if ((x + i * j) % 11 == 0) return i * 8 + j;
            if ((x ^ j) % 7 == 1) break;
            x = x * 5 + j;
        }
        if (x % 13 == 2 || (i > 1 && collatz(x % 50) > 20)) break;
    }
    return x;
}

void main() {
    uint x = data[gl_GlobalInvocationID.x];
    uint a = 1, b = 2;
    do {
        uint t = a;
        a = b;
        b = t + x % 3;
        if (a > 9) continue;
        x += search(x + a);
    } while (a + b < 12 && x % 5 != 0 && (b += 1) > 0);
    data[gl_GlobalInvocationID.x] = x + a * 3 + b + collatz(x % 100);
}
