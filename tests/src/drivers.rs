//! The Vulkan drivers that need no GPU, and running tests again on one of them.
//!
//! The Vulkan loader takes its driver from the environment, so each driver needs a process of its
//! own: a test starts the test program again, with filters that choose the tests to repeat.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tools::{LEFT_OUT, REMEDY, current_tools};

/// Where Debian, Arch and Fedora keep Chromium, which brings SwiftShader with it.
const CHROMIUM_FOLDERS: [&str; 2] = ["/usr/lib/chromium", "/usr/lib64/chromium-browser"];

/// A driver, with the environment that a process needs in order to use it.
pub struct Driver {
    manifest: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Driver {
    /// The system's lavapipe, which is 22.3 on Debian 12, with subgroups of 4 or 8 lanes.
    pub fn lavapipe(lanes: u32) -> Self {
        Self::lavapipe_under(Path::new("/usr"), lanes)
    }

    /// The current lavapipe. Without it, the user is told that `what` is left out.
    pub fn current_lavapipe(lanes: u32, what: &str) -> Option<Self> {
        Some(Self::lavapipe_under(&current_tools(what)?, lanes))
    }

    fn lavapipe_under(prefix: &Path, lanes: u32) -> Self {
        Self::of_mesa(prefix, "lvp_icd").with("LP_NATIVE_VECTOR_WIDTH", &(32 * lanes).to_string())
    }

    /// SwiftShader, which shares no code with Mesa. It has 4 lanes, and only 32-bit types.
    pub fn swiftshader() -> Self {
        let manifest = CHROMIUM_FOLDERS
            .iter()
            .map(|folder| Path::new(folder).join("vk_swiftshader_icd.json"))
            .find(|manifest| manifest.exists())
            .unwrap_or_else(|| panic!("SwiftShader is in none of {CHROMIUM_FOLDERS:?}; {REMEDY}"));
        Self { manifest, variables: Vec::new() }
    }

    /// Mesa's driver for AMD, told to pretend that it has a Radeon RX 6800. It compiles pipelines
    /// for that GPU, and runs nothing.
    pub fn amd_compiler() -> Self {
        Self::of_mesa(Path::new("/usr"), "radeon_icd").with("RADV_FORCE_FAMILY", "navi21")
    }

    fn of_mesa(prefix: &Path, name: &str) -> Self {
        let file = format!("share/vulkan/icd.d/{name}.{}.json", std::env::consts::ARCH);
        let manifest = prefix.join(file);
        assert!(manifest.exists(), "there is no {}; {REMEDY}", manifest.display());
        // lavapipe 22.3 would take code for another number of lanes from its cache.
        Self { manifest, variables: Vec::new() }.with("MESA_SHADER_CACHE_DISABLE", "true")
    }

    /// Sets one more variable for the process.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Makes this the only driver that a command finds.
    pub fn choose_for<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("VK_ICD_FILENAMES", &self.manifest)
            .envs(self.variables.clone())
            .env_remove("VK_DRIVER_FILES")
            .env_remove("REKNIT_DEVICE")
    }

    /// Runs, on this driver, the tests whose names hold one of `filters`, ignored ones too.
    pub fn rerun(&self, filters: &[&str]) {
        self.rerun_except(filters, &[]);
    }

    /// As [`Driver::rerun`], without the tests whose names hold one of `skipped`.
    pub fn rerun_except(&self, filters: &[&str], skipped: &[&str]) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("--include-ignored").args(filters);
        for name in skipped {
            command.args(["--skip", name]);
        }
        let output = self.choose_for(&mut command).output().unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "on {}:\n{log}", self.manifest.display());
        for filter in filters {
            assert!(log.contains(filter), "no test's name holds `{filter}`:\n{log}");
        }
        for notice in log.lines().filter(|line| line.starts_with(LEFT_OUT)) {
            // The test harness would capture `eprintln!`, and nobody would see the notice.
            std::io::stderr().write_all(format!("{notice}\n").as_bytes()).unwrap();
        }
    }
}
