// Runs `kernel saxpy(x: &[f32], y: &mut [f32], a: f32)`. Its buffers have the bindings 0 and 1, and its value
// parameter is in a uniform buffer at the next one.

/** @param {number[]} x @param {number[]} y @param {number} a */
async function saxpy(x, y, a) {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("this browser has no WebGPU");
  const device = await adapter.requestDevice();

  const code = await (await fetch("saxpy.wgsl")).text();
  const module = device.createShaderModule({ code });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module, entryPoint: "saxpy" } });

  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const buffers = [x, y, [a, 0, 0, 0]].map((numbers) => {
    const buffer = device.createBuffer({ size: 4 * numbers.length, usage: STORAGE | UNIFORM | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(buffer, 0, new Float32Array(numbers));
    return buffer;
  });
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const result = device.createBuffer({ size: buffers[1].size, usage: COPY_DST | MAP_READ });

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(Math.ceil(y.length / 64));
  pass.end();
  encoder.copyBufferToBuffer(buffers[1], 0, result, 0, result.size);
  device.queue.submit([encoder.finish()]);

  await result.mapAsync(GPUMapMode.READ);
  return new Float32Array(result.getMappedRange());
}

const shown = await saxpy([1, 2, 3], [10, 20, 30], 2).then((y) => y.join(", "), String);
document.querySelector("output")?.replaceChildren(shown);
