#version 450
layout(binding = 0) uniform Bones { mat4 bones[16]; int mode; };
layout(location = 0) in vec4 position;
layout(location = 1) in ivec4 joints;
layout(location = 2) in vec4 weights;

void main() {
    vec4 sum = vec4(0.0);
    for (int i = 0; i < 4; i++) {
        if (weights[i] == 0.0 || joints[i] < 0) break;
        sum += weights[i] * (bones[joints[i]] * position);
    }
    switch (mode) {
    case -1: gl_Position = position; return;
    case 1: sum.y = -sum.y; break;
    }
    gl_Position = sum.w != 0.0 ? sum / sum.w : sum;
}
