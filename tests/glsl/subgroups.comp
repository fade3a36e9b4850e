#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint data[]; };

uint count() { return subgroupAdd(1); }

void main() {
    uint x = data[gl_GlobalInvocationID.x], sum = 0;
    if (x % 2 == 0) sum += count(); else sum += 16 * count();
    sum = sum * 31 + count();
    for (uint i = 0; i < x % 5; i++) {
        if ((x >> i & 4) != 0) continue;
        sum = sum * 31 + subgroupAdd(i + 1);
    }
    data[gl_GlobalInvocationID.x] = sum * 31 + count();
}
