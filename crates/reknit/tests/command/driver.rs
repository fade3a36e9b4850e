//! A driver that fails, by way of `loader.c`.

use std::process::Command;

use crate::{Folder, finish, holds};

const OUT_OF_MEMORY: &str = "-2";
const LOST: &str = "-4";

#[test]
fn each_failure_of_the_driver_is_a_message_with_a_remedy() {
    let folder = Folder::new();
    folder.write("loader.c", include_str!("loader.c"));
    let cc = |arguments: &[&str]| {
        finish(Command::new("cc").args(arguments).current_dir(folder.path("")), 0).out
    };
    let real = format!("-DLOADER={:?}", cc(&["-print-file-name=libvulkan.so.1"]).trim());
    cc(&["-shared", "-fPIC", &real, "loader.c", "-o", "libvulkan.so.1", "-ldl"]);
    let run = |call: &str, result: &str, status| {
        let mut command = folder.command("run double.rk --on vulkan x=iota:4 y=zeros:4");
        command.envs([("FAIL", call), ("RESULT", result), ("TIMES", "40")]);
        finish(command.env("LD_LIBRARY_PATH", folder.path("")), status)
    };

    let calls = "CreateInstance EnumeratePhysicalDevices CreateDevice CreateDescriptorSetLayout \
        CreatePipelineLayout CreateShaderModule CreateComputePipelines CreateBuffer AllocateMemory \
        BindBufferMemory MapMemory CreateDescriptorPool AllocateDescriptorSets CreateQueryPool \
        CreateCommandPool AllocateCommandBuffers BeginCommandBuffer EndCommandBuffer QueueSubmit \
        GetQueryPoolResults";
    for call in calls.split(' ') {
        let said = run(&format!("vk{call}"), OUT_OF_MEMORY, 1);
        holds(&said.err, &["out of memory", "use smaller buffers"]);
        assert_eq!(said.out, "", "{call}");
    }
    for call in ["vkCreateDevice", "vkQueueSubmit", "vkGetQueryPoolResults"] {
        holds(&run(call, LOST, 1).err, &["device was lost", "try a smaller input"]);
    }
    holds(&run("vkCreateComputePipelines", "-13", 1).err, &["ERROR_UNKNOWN", "update the driver"]);
    // The work is under way, so the runner must wait again.
    assert_eq!(run("vkQueueWaitIdle", OUT_OF_MEMORY, 0).out, "y = 0, 2, 4, 6\n");
    // An index that Vulkan rules out is the one way that a test has to make reknit panic.
    holds(&run("heaps", "0", 101).err, &["reknit failed at", "internal error", "please report it"]);
}
