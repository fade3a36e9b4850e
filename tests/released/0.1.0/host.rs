// Code that uses the Rust generated for `interface.rk`, whose items must be in scope.

/// The bytes for one dispatch of `advance`: its buffers in order, and its value parameters.
pub fn inputs() -> (Vec<Vec<u8>>, Vec<u8>) {
    use reknit_host::bytemuck::{bytes_of, cast_slice};

    let particle = Particle { id: 1, at: [1.0, 2.0, 3.0], wide: -5, ..Default::default() };
    let particles: [advance::types::particles; 2] = [particle, Particle { id: 2, ..particle }];
    let settings = Settings { scale: 2.0, row: [[0.0; 4], [6.0, 0.0, 0.0, 0.0]], ..Default::default() };
    let steps: [advance::types::steps; 2] = [[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 4.0, 0.0]];
    let buffers = advance::Buffers::<&[u8]> {
        particles: cast_slice(&particles),
        settings: bytes_of(&settings),
        steps: cast_slice(&steps),
    };
    let values = advance::Values { dt: 0.5, offset: [0, 10], ..Default::default() };
    (buffers.bindings().map(|(_, bytes)| bytes.to_vec()).into(), bytes_of(&values).into())
}

/// Checks the first buffer after that dispatch.
pub fn check(bytes: &[u8]) {
    let found = bytes.chunks(size_of::<Particle>()).map(|bytes| {
        let particle: Particle = reknit_host::bytemuck::pod_read_unaligned(bytes);
        (particle.id, particle.at, particle.weights, particle.wide)
    });
    let expected = [(13, [2.0, 2.0, 3.0], [0.0, 3.0], -6), (14, [1.0, 2.0, 7.0], [0.0, 3.0], -6)];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn describes_its_kernels() {
    use reknit_host::{Binding, BufferKind, Kernel, Override};

    let Kernel { words, name, c_name, workgroup, bindings, push_size, .. } = advance::KERNEL;
    assert_eq!((words, name, c_name), (WORDS, "advance", c"advance"));
    assert_eq!((workgroup, push_size), ([2, 1, 1], 16));
    let places = bindings.iter().map(|&Binding { name, set, index, kind, .. }| (name, set, index, kind));
    assert!(places.eq([
        ("particles", 0, 0, BufferKind::Write),
        ("settings", 0, 1, BufferKind::Uniform),
        ("steps", 1, 4, BufferKind::Read),
    ]));
    let Override { id, default, .. } = overrides::GAIN;
    assert_eq!((id, default, overrides::LANES.default, overrides::FLIP.id), (0, 0.5, 2, 2));
    assert_eq!(total::Buffers { x: 'x', sum: 's' }.bindings()[1].1, 's');
}
