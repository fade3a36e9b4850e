#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) uniform texture2D maps[];
layout(binding = 1) uniform sampler filtering;
layout(binding = 2) uniform Scene { vec4 lights[8]; int count; float cutoff; };
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;

float shadow(vec2 from, vec2 to) {
    [[dont_unroll]] for (float t = 0.0; t < 1.0; t += 0.1) {
        float height = textureLod(sampler2D(maps[0], filtering), mix(from, to, t), 0.0).r;
        if (height > t) return 0.0;
    }
    return 1.0;
}

void main() {
    colour = texture(nonuniformEXT(sampler2D(maps[material], filtering)), uv);
    if (colour.a < cutoff) discard;
    for (int i = 0; i < count; i++) {
        [[flatten]] if (lights[i].w == 0.0) continue;
        if (lights[i].w < 0.0 && fwidth(uv.x) > 0.5) {
            colour += texture(sampler2D(maps[1], filtering), uv);
            break;
        }
        colour.rgb += lights[i].z * shadow(uv, lights[i].xy);
        if (colour.r > 4.0) discard;
    }
}
