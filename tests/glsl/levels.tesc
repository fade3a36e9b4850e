#version 450
layout(vertices = 3) out;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    barrier();
    if (gl_InvocationID != 0) return;
    for (int i = 0; i < 3; i++) {
        float level = 1.0;
        while (level < 32.0 && level * gl_out[i].gl_Position.w < 8.0) level *= 2.0;
        gl_TessLevelOuter[i] = level;
    }
}
