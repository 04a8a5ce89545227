// A stand-in for libvulkan.so.1 that passes every call on to the real one, but makes its adapters look like NVIDIA
// cards that can run short of memory, fail to compile or get lost. mod.rs says how it is set up.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { MOST = 64, MOST_ALLOCATIONS = 4096 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static PFN_vkGetInstanceProcAddr real_lookup;
static PFN_vkGetDeviceProcAddr real_device_lookup;
static VkInstance any_instance;

// Every instance has its own handles for the same cards.
static struct { VkPhysicalDevice handle; int card; } adapters[MOST];
static struct Device { VkDevice handle; VkQueue queue; int card, is_lost; } devices[MOST];
static struct { VkDeviceMemory handle; long bytes; } allocations[MOST_ALLOCATIONS];
static int adapter_count, device_count;
static long used[MOST], submissions[MOST], waits, pipelines;

#define REAL(name) ((PFN_##name)real_lookup(any_instance, #name))
#define REAL_ON(device, name) ((PFN_##name)real_device_lookup(device, #name))
#define NEXT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_SEQ_CST)

static long option(const char *name, long absent) {
    const char *text = getenv(name);
    return text ? atol(text) : absent;
}

static int card_of(VkPhysicalDevice handle) {
    int index = adapter_count - 1;
    while (adapters[index].handle != handle) index--;
    return adapters[index].card;
}

static struct Device *device_of(const void *device_or_queue) {
    struct Device *device = &devices[device_count - 1];
    while ((void *)device->handle != device_or_queue && (void *)device->queue != device_or_queue) device--;
    return device;
}

static VkResult mock_vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *handles) {
    VkResult result = REAL(vkEnumeratePhysicalDevices)(instance, count, handles);
    for (uint32_t card = 0; handles && card < *count; card++) {
        adapters[adapter_count].handle = handles[card];
        adapters[adapter_count++].card = card;
    }
    return result;
}

static VkResult mock_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice adapter, const char *layer, uint32_t *count,
                                                          VkExtensionProperties *extensions) {
    VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);
    if (extensions) extensions[*count] = (VkExtensionProperties){VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, 2};
    ++*count;
    return result;
}

static void mock_vkGetPhysicalDeviceProperties(VkPhysicalDevice adapter, VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties)(adapter, properties);
    int is_integrated = option("MOCK_INTEGRATED", 0);
    properties->deviceType = is_integrated ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    properties->vendorID = is_integrated ? 0x8086 : 0x10de;
}

static void mock_vkGetPhysicalDeviceProperties2(VkPhysicalDevice adapter, VkPhysicalDeviceProperties2 *all) {
    REAL(vkGetPhysicalDeviceProperties2)(adapter, all);
    mock_vkGetPhysicalDeviceProperties(adapter, &all->properties);
    for (VkBaseOutStructure *part = all->pNext; part; part = part->pNext)
        if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT)
            // The bus ids fall as the cards' numbers rise, so that mixing the two up shows.
            ((VkPhysicalDevicePCIBusInfoPropertiesEXT *)part)->pciBus = 0x90 - 0x10 * card_of(adapter);
}

static VkResult mock_vkCreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo *wanted,
                                    const VkAllocationCallbacks *allocator, VkDevice *device) {
    const char *names[MOST];
    VkDeviceCreateInfo info = *wanted;
    info.ppEnabledExtensionNames = names;
    info.enabledExtensionCount = 0;
    for (uint32_t index = 0; index < wanted->enabledExtensionCount; index++)
        if (strcmp(wanted->ppEnabledExtensionNames[index], VK_EXT_PCI_BUS_INFO_EXTENSION_NAME))
            names[info.enabledExtensionCount++] = wanted->ppEnabledExtensionNames[index];
    VkResult result = REAL(vkCreateDevice)(adapter, &info, allocator, device);
    devices[device_count] = (struct Device){.handle = *device, .card = card_of(adapter)};
    REAL_ON(*device, vkGetDeviceQueue)(*device, 0, 0, &devices[device_count++].queue);
    fprintf(stderr, "mock: opened card %d\n", card_of(adapter));
    return result;
}

static VkResult mock_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                      const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    long *total = &used[device_of(device)->card], bytes = info->allocationSize;
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    pthread_mutex_lock(&mutex);
    if (*total + bytes <= option("MOCK_FREE_MB", 1 << 16) << 20)
        result = REAL_ON(device, vkAllocateMemory)(device, info, allocator, memory);
    if (result == VK_SUCCESS) {
        int index = 0;
        while (allocations[index].handle) index++;
        allocations[index].handle = *memory;
        *total += allocations[index].bytes = bytes;
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

static void mock_vkFreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator) {
    pthread_mutex_lock(&mutex);
    for (int index = 0; memory && index < MOST_ALLOCATIONS; index++)
        if (allocations[index].handle == memory) {
            used[device_of(device)->card] -= allocations[index].bytes;
            allocations[index].handle = VK_NULL_HANDLE;
        }
    pthread_mutex_unlock(&mutex);
    REAL_ON(device, vkFreeMemory)(device, memory, allocator);
}

static VkResult mock_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                              const VkComputePipelineCreateInfo *infos,
                                              const VkAllocationCallbacks *allocator, VkPipeline *made) {
    if (NEXT(pipelines) <= option("MOCK_PIPELINES", 1 << 30))
        return REAL_ON(device, vkCreateComputePipelines)(device, cache, count, infos, allocator, made);
    *made = VK_NULL_HANDLE;
    return VK_ERROR_UNKNOWN;
}

static VkResult mock_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    NEXT(submissions[device_of(queue)->card]);
    return REAL_ON(device_of(queue)->handle, vkQueueSubmit)(queue, count, infos, fence);
}

static VkResult mock_vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout) {
    VkResult result = REAL_ON(device, vkWaitSemaphores)(device, info, timeout);
    if (NEXT(waits) == option("MOCK_LOST_AT_WAIT", 0)) device_of(device)->is_lost = 1;
    return device_of(device)->is_lost ? VK_ERROR_DEVICE_LOST : result;
}

static PFN_vkVoidFunction mock_vkGetDeviceProcAddr(VkDevice device, const char *name);

// The stand-in for the function `name`, with or without the suffix KHR, or else `real`.
static PFN_vkVoidFunction stand_in(const char *name, PFN_vkVoidFunction real) {
#define OFFER(function) \
    if (real && (!strcmp(name, #function) || !strcmp(name, #function "KHR"))) return (PFN_vkVoidFunction)mock_##function
    OFFER(vkEnumeratePhysicalDevices);
    OFFER(vkEnumerateDeviceExtensionProperties);
    OFFER(vkGetPhysicalDeviceProperties);
    OFFER(vkGetPhysicalDeviceProperties2);
    OFFER(vkCreateDevice);
    OFFER(vkGetDeviceProcAddr);
    OFFER(vkAllocateMemory);
    OFFER(vkFreeMemory);
    OFFER(vkCreateComputePipelines);
    OFFER(vkQueueSubmit);
    OFFER(vkWaitSemaphores);
    return real;
}

static PFN_vkVoidFunction mock_vkGetDeviceProcAddr(VkDevice device, const char *name) {
    return stand_in(name, real_device_lookup(device, name));
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    if (!real_lookup) {
        void *loader = dlopen(getenv("MOCK_LOADER"), RTLD_NOW | RTLD_DEEPBIND);
        real_device_lookup = dlsym(loader, "vkGetDeviceProcAddr");
        real_lookup = dlsym(loader, "vkGetInstanceProcAddr");
    }
    if (instance) any_instance = instance;
    return stand_in(name, real_lookup(instance, name));
}

__attribute__((destructor)) static void print_submissions(void) {
    for (int card = 0; card < MOST; card++)
        if (submissions[card]) fprintf(stderr, "mock: card %d had %ld submissions\n", card, submissions[card]);
}
