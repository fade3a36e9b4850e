#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Table { int table[]; };
layout(binding = 1) readonly buffer Queries { int queries[]; };
layout(binding = 2) buffer Found { int found[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= queries.length()) {
        return;
    }
    int query = queries[i];
    uint low = 0;
    uint high = table.length();
    int index = -1;
    while (low != high) {
        uint middle = low + (high - low) / 2;
        if (table[middle] < query) {
            low = middle + 1;
        } else if (table[middle] > query) {
            high = middle;
        } else {
            index = int(middle);
            break;
        }
    }
    found[i] = index;
}
