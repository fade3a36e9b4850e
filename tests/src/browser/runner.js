// Runs the jobs that `mod.rs` hands out. An image's bytes are laid out as `reknit_run::image` says.

/**
 * @typedef {object} Parameter A reference parameter, as reflection describes it.
 * @property {number} set
 * @property {number} binding
 * @property {string} descriptor
 * @property {boolean} writable
 * @property {boolean} [readable]
 * @property {{size: number | null, dimension: string, format: string, scalar: string}} type
 *
 * @typedef {object} Job
 * @property {string} wgsl
 * @property {{wgsl_name: string, buffers: Parameter[], value_buffer?: Parameter}} kernel
 * @property {[number, number, number]} groups
 * @property {Record<string, number>} constants
 * @property {number[]} sizes The bytes of each buffer, and then of the values.
 *
 * @typedef {object} Bound An argument on the device.
 * @property {Omit<GPUBindGroupLayoutEntry, "binding" | "visibility">} layout
 * @property {GPUBindingResource} resource
 * @property {() => Promise<void>} [fetch] Replaces the argument's bytes by what the device has.
 *
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 */

/** The bytes before an image's texels: its width, height, depth and number of levels. */
const HEADER = 16;

/** @param {number} size @param {number} unit */
const roundUp = (size, unit) => Math.ceil(size / unit) * unit;

/** Opens a device with all that the adapter has. */
async function openDevice() {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw new Error("there is no WebGPU adapter");
  const { maxStorageBuffersPerShaderStage, maxComputeWorkgroupStorageSize } = adapter.limits;
  return adapter.requestDevice({
    requiredFeatures: ["subgroups", "float32-filterable"],
    requiredLimits: { maxStorageBuffersPerShaderStage, maxComputeWorkgroupStorageSize },
  });
}

/**
 * @param {GPUDevice} device
 * @param {number} size
 * @param {(encoder: GPUCommandEncoder, staging: GPUBuffer) => void} copy
 */
async function download(device, size, copy) {
  const staging = device.createBuffer({ size, usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ });
  const encoder = device.createCommandEncoder();
  copy(encoder, staging);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return new Uint8Array(staging.getMappedRange());
}

/** @param {GPUDevice} device @param {Parameter} parameter @param {Bytes} bytes @returns {Bound} */
function bindBuffer(device, parameter, bytes) {
  // A slice's length follows from the size. Any other value may have padding after it.
  const size = roundUp(bytes.length, parameter.type.size === null ? 4 : 16);
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_SRC;
  const buffer = device.createBuffer({ size, usage, mappedAtCreation: true });
  new Uint8Array(buffer.getMappedRange()).set(bytes);
  buffer.unmap();
  const storage = parameter.writable ? "storage" : "read-only-storage";
  return {
    layout: { buffer: { type: parameter.descriptor === "uniform_buffer" ? "uniform" : storage } },
    resource: { buffer },
    async fetch() {
      const found = await download(device, size, (encoder, to) => encoder.copyBufferToBuffer(buffer, 0, to, 0, size));
      bytes.set(found.subarray(0, bytes.length));
    },
  };
}

/** @param {GPUDevice} device @param {Bytes} bytes @returns {Bound} */
function bindSampler(device, bytes) {
  const filter = bytes[0] ? "linear" : "nearest";
  const mode = /** @type {const} */ (["clamp-to-edge", "repeat", "mirror-repeat"])[bytes[1]];
  const filters = /** @type {const} */ ({ magFilter: filter, minFilter: filter, mipmapFilter: filter });
  const resource = device.createSampler({ ...filters, addressModeU: mode, addressModeV: mode, addressModeW: mode });
  return { layout: { sampler: {} }, resource };
}

/** @param {GPUDevice} device @param {Parameter} parameter @param {Bytes} bytes @returns {Bound} */
function bindImage(device, { type, descriptor, readable, writable }, bytes) {
  const [width, height, depth, levels] = new Uint32Array(bytes.slice(0, HEADER).buffer);
  const isTexture = descriptor === "sampled_image";
  const sampleType = type.scalar === "u32" ? "uint" : type.scalar === "i32" ? "sint" : "float";
  const format = /** @type {GPUTextureFormat} */ (isTexture ? `rgba32${sampleType}` : type.format.toLowerCase());
  const [, channels, bits] = /([rgba]+)(\d+)/.exec(format) ?? [];
  const texelSize = (String(channels).length * Number(bits)) / 8;
  const viewDimension = /** @type {GPUTextureViewDimension} */ (type.dimension.replace("Array", "-array").toLowerCase());
  const use = isTexture ? GPUTextureUsage.TEXTURE_BINDING : GPUTextureUsage.STORAGE_BINDING;
  const texture = device.createTexture({
    size: [width, height, depth],
    mipLevelCount: levels,
    dimension: viewDimension === "1d" || viewDimension === "3d" ? viewDimension : "2d",
    format,
    usage: use | GPUTextureUsage.COPY_SRC | GPUTextureUsage.COPY_DST,
  });
  let offset = HEADER;
  for (let mipLevel = 0; mipLevel < levels; mipLevel++) {
    const [x, y, z] = [width, height, depth].map((length) => Math.max(length >> mipLevel, 1));
    const layers = viewDimension === "3d" ? z : depth;
    const rows = { offset, bytesPerRow: x * texelSize, rowsPerImage: y };
    device.queue.writeTexture({ texture, mipLevel }, bytes, rows, [x, y, layers]);
    offset += x * y * layers * texelSize;
  }
  const access = !writable ? "read-only" : readable ? "read-write" : "write-only";
  return {
    layout: isTexture ? { texture: { sampleType, viewDimension } } : { storageTexture: { access, format, viewDimension } },
    resource: texture.createView({ dimension: viewDimension }),
    async fetch() {
      const rowSize = width * texelSize;
      const bytesPerRow = roundUp(rowSize, 256);
      const found = await download(device, bytesPerRow * height * depth, (encoder, buffer) =>
        encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow, rowsPerImage: height }, [width, height, depth]),
      );
      for (let row = 0; row < height * depth; row++) {
        bytes.set(found.subarray(row * bytesPerRow, row * bytesPerRow + rowSize), HEADER + row * rowSize);
      }
    },
  };
}

/** @param {GPUDevice} device @param {Parameter} parameter @param {Bytes} bytes */
function bind(device, parameter, bytes) {
  if (parameter.descriptor === "sampler") return bindSampler(device, bytes);
  return (parameter.descriptor.endsWith("image") ? bindImage : bindBuffer)(device, parameter, bytes);
}

/** Runs a job, and gives the bytes of its writable parameters. @param {GPUDevice} device @param {Bytes} message */
async function run(device, message) {
  let offset = message.indexOf("\n".charCodeAt(0)) + 1;
  const job = /** @type {Job} */ (JSON.parse(new TextDecoder().decode(message.subarray(0, offset))));
  const module = device.createShaderModule({ code: job.wgsl });
  const { messages } = await module.getCompilationInfo();
  if (messages.length > 0) {
    const { lineNum, message } = messages[0];
    throw new Error(`line ${lineNum}: ${message}\n${job.wgsl.split("\n")[lineNum - 1]}`);
  }

  device.pushErrorScope("validation");
  const { buffers, value_buffer: values } = job.kernel;
  const bound = (values ? [...buffers, values] : buffers).map((parameter, index) => {
    const bytes = message.subarray(offset, offset + job.sizes[index]);
    offset += bytes.length;
    return { parameter, bytes, ...bind(device, parameter, bytes) };
  });
  const setCount = Math.max(0, ...bound.map(({ parameter }) => parameter.set + 1));
  const sets = Array.from({ length: setCount }, (_, set) => bound.filter(({ parameter }) => parameter.set === set));
  const visibility = GPUShaderStage.COMPUTE;
  const bindGroupLayouts = sets.map((set) =>
    device.createBindGroupLayout({
      entries: set.map(({ parameter, layout }) => ({ binding: parameter.binding, visibility, ...layout })),
    }),
  );
  const pipeline = device.createComputePipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts }),
    compute: { module, entryPoint: job.kernel.wgsl_name, constants: job.constants },
  });

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  for (const [index, set] of sets.entries()) {
    const entries = set.map(({ parameter, resource }) => ({ binding: parameter.binding, resource }));
    pass.setBindGroup(index, device.createBindGroup({ layout: bindGroupLayouts[index], entries }));
  }
  pass.dispatchWorkgroups(...job.groups);
  pass.end();
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);

  const written = bound.filter(({ parameter }) => parameter.writable);
  await Promise.all(written.map(({ fetch }) => fetch?.()));
  return new Blob(written.map(({ bytes }) => bytes));
}

/** Reports, and gives the next job. @param {"done" | "failed"} outcome @param {BodyInit} body */
async function report(outcome, body) {
  const response = await fetch(outcome, { method: "POST", body });
  return new Uint8Array(await response.arrayBuffer());
}

try {
  const device = await openDevice();
  let job = await report("done", "");
  for (;;) {
    job = await run(device, job).then(
      (results) => report("done", results),
      (error) => report("failed", String(error)),
    );
  }
} catch (error) {
  await report("failed", String(error));
}
