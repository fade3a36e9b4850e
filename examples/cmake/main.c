// Runs the kernel `sample` of kernels/curve.rk, and prints its points.

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define POINTS 10
#define REQUIRE(condition) \
    if (!(condition)) fprintf(stderr, "failed: %s\n", #condition), exit(1)
#define TRY(call) REQUIRE((call) >= VK_SUCCESS)
// The address of a zeroed Vulkan structure of this type, with the fields that follow.
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})

static VkShaderModule load(VkDevice device, const char *path) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = ftell(file);
    uint32_t *words = malloc(size);
    rewind(file);
    REQUIRE(words && fread(words, 1, size, file) == size);
    VkShaderModule module;
    TRY(vkCreateShaderModule(device,
        INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words),
        NULL, &module));
    free(words);
    fclose(file);
    return module;
}

// `points` is the first buffer, so it has binding 0. `spacing` is the push constant at offset 0.
static void dispatch(VkDevice device, uint32_t family, VkBuffer points, float spacing) {
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    VkDescriptorSetLayout set_layout;
    TRY(vkCreateDescriptorSetLayout(device,
        INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
            .pBindings = &(VkDescriptorSetLayoutBinding){0, storage, 1, stage, NULL}),
        NULL, &set_layout));
    VkPipelineLayout layout;
    TRY(vkCreatePipelineLayout(device,
        INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
            .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
            .pPushConstantRanges = &(VkPushConstantRange){stage, 0, sizeof spacing}),
        NULL, &layout));
    VkShaderModule module = load(device, CURVE_SPV);
    VkPipeline pipeline;
    TRY(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1,
        INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
            .stage = *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = stage, .module = module, .pName = "sample")),
        NULL, &pipeline));

    VkDescriptorPool descriptors;
    TRY(vkCreateDescriptorPool(device,
        INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
            .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}),
        NULL, &descriptors));
    VkDescriptorSet set;
    TRY(vkAllocateDescriptorSets(device,
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
            .descriptorPool = descriptors, .descriptorSetCount = 1, .pSetLayouts = &set_layout),
        &set));
    vkUpdateDescriptorSets(device, 1,
        INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .dstBinding = 0,
            .descriptorCount = 1, .descriptorType = storage,
            .pBufferInfo = &(VkDescriptorBufferInfo){points, 0, VK_WHOLE_SIZE}),
        0, NULL);

    VkCommandPool pool;
    TRY(vkCreateCommandPool(device,
        INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family),
        NULL, &pool));
    VkCommandBuffer commands;
    TRY(vkAllocateCommandBuffers(device,
        INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
            .commandBufferCount = 1),
        &commands));
    TRY(vkBeginCommandBuffer(commands,
        INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 0)));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, stage, 0, sizeof spacing, &spacing);
    vkCmdDispatch(commands, (POINTS + LANES - 1) / LANES, 1, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
        0, 1,
        INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
            .dstAccessMask = VK_ACCESS_HOST_READ_BIT),
        0, NULL, 0, NULL);
    TRY(vkEndCommandBuffer(commands));
    VkQueue queue;
    vkGetDeviceQueue(device, family, 0, &queue);
    TRY(vkQueueSubmit(queue, 1,
        INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
        VK_NULL_HANDLE));
    TRY(vkQueueWaitIdle(queue));

    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDescriptorPool(device, descriptors, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyShaderModule(device, module, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
}

// Gives a buffer memory that the host sees.
static VkDeviceMemory allocate(VkPhysicalDevice physical, VkDevice device, VkBuffer buffer) {
    const VkFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties has;
    vkGetPhysicalDeviceMemoryProperties(physical, &has);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    // Vulkan promises such a type.
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || ~has.memoryTypes[type].propertyFlags & visible) type++;
    VkDeviceMemory memory;
    TRY(vkAllocateMemory(device,
        INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
            .memoryTypeIndex = type),
        NULL, &memory));
    TRY(vkBindBufferMemory(device, buffer, memory, 0));
    return memory;
}

int main(void) {
    VkInstance instance;
    TRY(vkCreateInstance(
        INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
            .pApplicationInfo =
                INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1)),
        NULL, &instance));
    VkPhysicalDevice physical;
    uint32_t count = 1;
    TRY(vkEnumeratePhysicalDevices(instance, &count, &physical));
    REQUIRE(count == 1);
    VkQueueFamilyProperties families[16];
    uint32_t family = 0;
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    REQUIRE(family < count);
    VkDevice device;
    TRY(vkCreateDevice(physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
            .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){1})),
        NULL, &device));

    VkBuffer buffer;
    TRY(vkCreateBuffer(device,
        INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = POINTS * sizeof(float),
            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
        NULL, &buffer));
    VkDeviceMemory memory = allocate(physical, device, buffer);
    dispatch(device, family, buffer, 0.5f);
    void *points;
    TRY(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &points));
    for (int i = 0; i < POINTS; i++) printf("%g%c", ((float *)points)[i], i + 1 < POINTS ? ' ' : '\n');

    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
