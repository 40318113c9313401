// Tracy's Vulkan macros at their cheapest: inlined into the loop, calling the driver without the
// loader in between, and with no calibration. The client is the one in `tracy-client-sys`.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#define DEVICE_FUNCTIONS(each) \
    each(vkBeginCommandBuffer) each(vkCmdDraw) each(vkCmdResetQueryPool) each(vkCmdWriteTimestamp) \
    each(vkCreateQueryPool) each(vkDestroyQueryPool) each(vkEndCommandBuffer) \
    each(vkGetQueryPoolResults) each(vkQueueSubmit) each(vkQueueWaitIdle) each(vkResetQueryPool)

#define DECLARE(name) static PFN_##name name;
DEVICE_FUNCTIONS(DECLARE)
DECLARE(vkGetPhysicalDeviceProperties)

#include <tracy/Tracy.hpp>
#include <tracy/TracyVulkan.hpp>

static TracyVkCtx create(PFN_vkGetPhysicalDeviceProperties properties, PFN_vkGetDeviceProcAddr load,
                         VkPhysicalDevice physical, VkDevice device, VkQueue queue,
                         VkCommandBuffer cmd) {
#define LOAD(name) name = reinterpret_cast<PFN_##name>(load(device, #name));
    DEVICE_FUNCTIONS(LOAD)
    vkGetPhysicalDeviceProperties = properties;
    return TracyVkContext(physical, device, queue, cmd);
}

static void destroy(TracyVkCtx context) {
    TracyVkDestroy(context);
}

// Ends the frame before this one.
static void collect(TracyVkCtx context, VkCommandBuffer cmd) {
    TracyVkCollect(context, cmd);
    FrameMark;
}

static void gpu_zones(TracyVkCtx context, VkCommandBuffer cmd, uint32_t count) {
    while (count--) {
        TracyVkZone(context, cmd, "draw");
        vkCmdDraw(cmd, 3, 1, 0, 0);
    }
}

static void cpu_and_gpu_zones(TracyVkCtx context, VkCommandBuffer cmd, uint32_t count) {
    while (count--) {
        ZoneScoped;
        TracyVkZone(context, cmd, "draw");
        vkCmdDraw(cmd, 3, 1, 0, 0);
    }
}

static void zones_with_fields(TracyVkCtx context, VkCommandBuffer cmd, uint32_t count) {
    static const char material[] = "brushed steel";
    for (uint32_t index = 0; index < count; index++) {
        ZoneScoped;
        ZoneValue(index);
        ZoneText(material, sizeof material - 1);
        TracyVkZone(context, cmd, "draw");
        vkCmdDraw(cmd, 3, 1, 0, 0);
    }
}

struct Api {
    decltype(&::create) create;
    decltype(&::destroy) destroy;
    decltype(&::collect) collect;
    decltype(&::gpu_zones) gpu_zones;
    decltype(&::cpu_and_gpu_zones) cpu_and_gpu_zones;
    decltype(&::zones_with_fields) zones_with_fields;
};

extern "C" const Api TRACY_CPP = {
    create, destroy, collect, gpu_zones, cpu_and_gpu_zones, zones_with_fields,
};
