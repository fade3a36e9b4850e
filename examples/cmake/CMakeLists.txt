# cmake -S . -B build && cmake --build build && build/curve
# Add -DREKNIT=path/to/reknit if the command is not on the PATH.
cmake_minimum_required(VERSION 3.21)
project(curve C)

find_package(Vulkan REQUIRED)
find_program(REKNIT reknit REQUIRED)

# Compiles `source` before `target`, and again when it or one of its imports changes. The module's
# path is the macro `name` in the target's code. Further arguments go to `reknit build`.
function(target_kernels target name source)
    cmake_path(ABSOLUTE_PATH source)
    set(module "${CMAKE_CURRENT_BINARY_DIR}/${name}.spv")
    add_custom_command(
        OUTPUT "${module}"
        COMMAND "${REKNIT}" build "${source}" -o "${module}" --depfile "${module}.d" ${ARGN}
        DEPENDS "${source}" "${REKNIT}"
        DEPFILE "${module}.d"
        VERBATIM)
    target_sources(${target} PRIVATE "${module}")
    target_compile_definitions(${target} PRIVATE "${name}=\"${module}\"")
endfunction()

set(LANES 8)
add_executable(curve main.c)
target_link_libraries(curve PRIVATE Vulkan::Vulkan)
target_compile_definitions(curve PRIVATE LANES=${LANES})
target_kernels(curve CURVE_SPV kernels/curve.rk -D LANES=${LANES})
