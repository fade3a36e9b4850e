// A stand-in for the Vulkan loader. It passes each call on to the real one, at the path LOADER,
// but the first TIMES calls of the command FAIL give RESULT. With FAIL=heaps it misreports memory.

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

typedef VkResult (*Command)(void *, void *, void *, void *, void *, void *, void *, void *);
static Command chosen;
static PFN_vkGetDeviceProcAddr device_address;
static PFN_vkGetPhysicalDeviceMemoryProperties properties;

// No command here has more than eight parameters, and each is an integer or a pointer.
static VkResult fail(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h) {
    static int calls;
    return calls++ < atoi(getenv("TIMES")) ? atoi(getenv("RESULT")) : chosen(a, b, c, d, e, f, g, h);
}

static void bad_heaps(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *memory) {
    properties(device, memory);
    for (int i = 0; i < VK_MAX_MEMORY_TYPES; i++) memory->memoryTypes[i].heapIndex = 99;
}

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction real) {
    if (!real || strcmp(name, getenv("FAIL"))) return real;
    chosen = (Command)real;
    return (PFN_vkVoidFunction)fail;
}

static PFN_vkVoidFunction of_device(VkDevice device, const char *name) {
    return wrap(name, device_address(device, name));
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr address = dlsym(dlopen(LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    PFN_vkVoidFunction real = address(instance, name);
    if (!strcmp(name, "vkGetDeviceProcAddr")) {
        device_address = (PFN_vkGetDeviceProcAddr)real;
        return (PFN_vkVoidFunction)of_device;
    }
    if (!strcmp(name, "vkGetPhysicalDeviceMemoryProperties") && !strcmp(getenv("FAIL"), "heaps")) {
        properties = (PFN_vkGetPhysicalDeviceMemoryProperties)real;
        return (PFN_vkVoidFunction)bad_heaps;
    }
    return wrap(name, real);
}
