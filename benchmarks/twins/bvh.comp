#version 450
struct Node { vec3 low; uint first; vec3 high; uint count; };
struct Sphere { vec3 centre; float radius; };
struct Hit { int sphere; float distance; };
const float FAR = 100.0;
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Nodes { Node nodes[]; };
layout(binding = 1) readonly buffer Spheres { Sphere spheres[]; };
layout(binding = 2) readonly buffer Rays { vec3 rays[]; };
layout(binding = 3) buffer Hits { Hit hits[]; };

bool meetsBox(vec3 ray, Node node, float limit) {
    vec3 near = min(node.low / ray, node.high / ray);
    vec3 far = max(node.low / ray, node.high / ray);
    return max(max(max(near.x, near.y), near.z), 0.0) <= min(min(min(far.x, far.y), far.z), limit);
}

float distanceTo(vec3 ray, Sphere sphere) {
    float along = dot(ray, sphere.centre);
    vec3 aside = sphere.centre - ray * along;
    float inside = sphere.radius * sphere.radius - dot(aside, aside);
    return inside < 0.0 ? FAR : along - sqrt(inside);
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= rays.length()) {
        return;
    }
    vec3 ray = normalize(rays[i]);
    Hit best = Hit(-1, FAR);

    uint stack[16];
    stack[0] = 0;
    uint depth = 1;
    while (depth > 0) {
        Node node = nodes[stack[--depth]];
        if (!meetsBox(ray, node, best.distance)) {
            continue;
        }
        if (node.count == 0) {
            stack[depth] = node.first + 1;
            stack[depth + 1] = node.first;
            depth += 2;
            continue;
        }
        for (uint s = node.first; s < node.first + node.count; s++) {
            float t = distanceTo(ray, spheres[s]);
            if (t > 0.0 && t < best.distance) {
                best = Hit(int(s), t);
            }
        }
    }
    hits[i] = best;
}
