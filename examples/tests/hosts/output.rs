//! The examples print what they should.

use std::io::BufReader;
use std::process::Command;

/// Runs a program under Vulkan's validation layer, whose complaints go to standard output too.
fn printed(command: &mut Command) -> String {
    let output = command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().replace("\r\n", "\n")
}

#[test]
fn pseudo_code() {
    let printed = printed(&mut Command::new(env!("CARGO_BIN_EXE_pseudo-code")));
    assert!(printed.lines().eq(include_str!("pseudo_code.txt").lines()), "{printed}");
}

#[test]
fn mandelbrot_paints_the_set_black() {
    let file = tempfile::NamedTempFile::new().unwrap();
    printed(Command::new(env!("CARGO_BIN_EXE_mandelbrot")).arg(file.path()));
    let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
    let mut pixels = vec![0; 900 * 600 * 4];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 900);

    let expected = |i: usize| {
        let (cx, cy) = (-2.25 + (i % 900) as f64 * 0.00375, -1.125 + (i / 900) as f64 * 0.00375);
        let next = |&(x, y): &(f64, f64)| Some((x * x - y * y + cx, 2.0 * x * y + cy));
        let mut orbit = std::iter::successors(Some((0.0, 0.0)), next).take(200);
        let n = orbit.position(|(x, y)| x * x + y * y > 4.0).unwrap_or(0);
        [5 * n, 11 * n, 24 * n, 255].map(|level| level.min(255) as u8)
    };
    let sample = || (0..900 * 600).step_by(37);
    // At the edge of the set, rounding decides.
    let wrong = sample().filter(|&i| pixels[4 * i..][..4] != expected(i)).count();
    assert!(wrong < sample().count() / 500, "{wrong} pixels differ");
}

#[test]
fn saxpy() {
    assert_eq!(printed(&mut Command::new(env!("CARGO_BIN_EXE_saxpy"))), "[12.0, 24.0, 36.0]\n");
}

#[test]
fn radix_sort() {
    let printed = printed(&mut Command::new(env!("CARGO_BIN_EXE_radix-sort")));
    assert_eq!(printed, "1000000 keys are in the order that `sort` gives\n");
}

#[test]
fn ash_bodies() {
    // The masses add up to 4950, and each speed is 3.
    let printed = printed(&mut Command::new(env!("CARGO_BIN_EXE_ash-bodies")));
    assert_eq!(printed, "the last body is at [0.5, 1.0, 1.0]\nthe energy is 22275\n");
}

#[test]
fn the_tutorial_shows_where_its_particles_are() {
    let mut layers = [0; 5];
    for i in 0..10_240 {
        // Each number is a short binary fraction, so no step rounds.
        let (mut height, mut speed) = (f64::from(i) / 512.0, 0.0);
        for _ in 0..128 {
            speed -= 8.0 / 64.0;
            height += speed / 64.0;
            if height < 0.0 {
                (height, speed) = (0.0, -speed / 2.0);
            }
        }
        layers[(height as usize).min(4)] += 1;
    }
    let printed = printed(&mut Command::new(env!("CARGO_BIN_EXE_particles")));
    let counts = printed.lines().rev().map(|line| line[1..7].trim().parse::<u32>().unwrap());
    assert_eq!(counts.collect::<Vec<_>>(), layers);
    assert!(include_str!("../../../docs/tutorial.md").contains(&printed), "{printed}");
}
