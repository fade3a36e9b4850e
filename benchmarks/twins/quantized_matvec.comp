#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;

#ifdef ENTRY_matvec_q4_0
struct Block { float16_t scale; uint8_t codes[16]; };
#else
struct Block { float16_t scale; int8_t codes[32]; };
#endif

layout(binding = 0) readonly buffer Matrix { Block blocks[]; };
layout(binding = 1) readonly buffer X { vec4 quads[]; };
layout(binding = 2) writeonly buffer Out { float results[]; };
shared float partial_sums[64];

ivec4 four(uint block, uint at) {
    return ivec4(int(blocks[block].codes[at]), int(blocks[block].codes[at + 1]),
                 int(blocks[block].codes[at + 2]), int(blocks[block].codes[at + 3]));
}

void main() {
    uint width = quads.length() / 8;
    uint row = gl_WorkGroupID.x * width;
    uint part = gl_LocalInvocationIndex % 4;

    float sum = 0.0;
    for (uint column = gl_LocalInvocationIndex / 4; column < width; column += 16) {
        uint block = row + column;
#ifdef ENTRY_matvec_q4_0
        ivec4 pairs = four(block, 4 * part);
        ivec4 first = (pairs & 0xF) - 8, second = (pairs >> 4) - 8;
#else
        ivec4 first = four(block, 4 * part), second = four(block, 4 * part + 16);
#endif
        uint at = 8 * column + part;
        sum += float(blocks[block].scale) * (dot(vec4(first), quads[at]) + dot(vec4(second), quads[at + 4]));
    }

    sum = subgroupAdd(sum);
    if (subgroupElect()) {
        partial_sums[gl_SubgroupID] = sum;
    }
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        float total = 0.0;
        for (uint i = 0; i < gl_NumSubgroups; i++) {
            total += partial_sums[i];
        }
        results[gl_WorkGroupID.x] = total;
    }
}
