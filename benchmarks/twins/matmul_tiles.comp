#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
const uint TILE = 8;
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) buffer C { float c[]; };
layout(push_constant) uniform Values { uint m, k, n; };

#define Tile(T, use) coopmat<T, gl_ScopeSubgroup, TILE, TILE, use>

void main() {
    uint across = n / TILE;
    uint first = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    for (uint tile = first; tile < m / TILE * across; tile += gl_NumWorkGroups.x * gl_NumSubgroups) {
        uint row = tile / across * TILE;
        uint column = tile % across * TILE;
        Tile(float, gl_MatrixUseAccumulator) sum = Tile(float, gl_MatrixUseAccumulator)(0.0);
        for (uint step = 0; step < k / TILE; step++) {
            Tile(float16_t, gl_MatrixUseA) left;
            Tile(float16_t, gl_MatrixUseB) right;
            coopMatLoad(left, a, row * k + step * TILE, k, gl_CooperativeMatrixLayoutRowMajor);
            coopMatLoad(right, b, step * TILE * n + column, n, gl_CooperativeMatrixLayoutRowMajor);
            sum = coopMatMulAdd(left, right, sum);
        }
        coopMatStore(sum, c, row * n + column, n, gl_CooperativeMatrixLayoutRowMajor);
    }
}
