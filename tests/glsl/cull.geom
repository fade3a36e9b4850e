#version 450
layout(triangles) in;
layout(triangle_strip, max_vertices = 12) out;

void main() {
    for (int layer = 0; layer < 4; layer++) {
        bool outside = true;
        for (int i = 0; i < 3 && outside; i++) outside = gl_in[i].gl_Position.z > float(layer);
        if (outside) continue;
        for (int i = 0; i < 3; i++) {
            gl_Layer = layer;
            gl_Position = gl_in[i].gl_Position;
            EmitVertex();
        }
        EndPrimitive();
    }
}
