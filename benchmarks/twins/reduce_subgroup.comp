#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Input { int numbers[]; };
layout(binding = 1) buffer Summary { int sum, least, most; } summary;

void main() {
    uint count = numbers.length();
    uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    int sum = 0, least = 0x7FFFFFFF, most = 0x80000000;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += stride) {
        sum += numbers[i];
        least = min(least, numbers[i]);
        most = max(most, numbers[i]);
    }

    sum = subgroupAdd(sum);
    least = subgroupMin(least);
    most = subgroupMax(most);
    if (subgroupElect()) {
        atomicAdd(summary.sum, sum);
        atomicMin(summary.least, least);
        atomicMax(summary.most, most);
    }
}
