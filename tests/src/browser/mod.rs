//! Runs a kernel's WGSL in headless Chromium, on the SwiftShader that comes with it.
//!
//! One browser serves the whole test program. Its page, `runner.js`, asks a server on localhost for a job, and
//! posts the result as its request for the next. The page knows a kernel only from its reflection, as any web host
//! does.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use reknit::Compiled;
use reknit_ir::host::{Dispatch, Interface};
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::tools::REMEDY;

/// How long the page may take to start, or to run a job.
const PATIENCE: Duration = Duration::from_secs(240);

/// Starts Chromium with the arguments, and ends it when standard input closes. That happens however the test
/// program ends, where the `Drop` of a static would never run.
const LAUNCHER: &str = r#"
    browser=$(command -v chromium || command -v chromium-browser) || exit
    profile=$(mktemp -d)
    if [ "$(id -u)" = 0 ]; then set -- --no-sandbox "$@"; fi
    "$browser" --headless --user-data-dir="$profile" --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --disable-quic --disable-gpu-watchdog \
        --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader "$@" &
    read -r _
    kill $! && wait
    rm -rf "$profile"
"#;

/// A browser that shows one page, and the server of that page.
pub struct Browser {
    server: Server,
    /// The folder whose files are served.
    root: Box<Path>,
    launcher: Child,
}

impl Browser {
    /// Opens the `index.html` of a folder.
    pub fn open(root: &Path) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let page = format!("http://{}/index.html", server.server_addr());
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCHER, "sh", &page]).env_remove("VK_ICD_FILENAMES");
        let launcher = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { server, root: root.into(), launcher }
    }

    /// Serves files until the page posts something.
    pub fn next_post(&self) -> (Request, Vec<u8>) {
        loop {
            let request = self.server.recv_timeout(PATIENCE).unwrap();
            let mut request =
                request.unwrap_or_else(|| panic!("Chromium does not answer; {REMEDY}"));
            if *request.method() == tiny_http::Method::Post {
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).unwrap();
                return (request, body);
            }
            let name = request.url().trim_start_matches('/');
            let kind = match name.rsplit('.').next() {
                Some("html") => "text/html",
                Some("js") => "text/javascript",
                _ => "text/plain",
            };
            let response = match std::fs::read(self.root.join(name)) {
                Ok(bytes) => Response::from_data(bytes)
                    .with_header(Header::from_bytes("Content-Type", kind).unwrap()),
                Err(_) => Response::from_data([]).with_status_code(404),
            };
            request.respond(response).unwrap();
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This closes its standard input first.
        self.launcher.wait().unwrap();
    }
}

/// The browser of `runner.js`, and that page's request for a job.
static RUNNER: LazyLock<Mutex<(Browser, Option<Request>)>> = LazyLock::new(|| {
    let browser = Browser::open(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/browser")));
    let (request, said) = browser.next_post();
    assert_eq!(request.url(), "/done", "{}", String::from_utf8_lossy(&said));
    Mutex::new((browser, Some(request)))
});

/// Runs a kernel of a module for WebGPU, and updates its writable buffers.
pub fn run(compiled: &Compiled, kernel: &Interface, dispatch: &mut Dispatch) -> Result<(), String> {
    let mut constants = serde_json::Map::new();
    for each in &kernel.overrides {
        let (scalar, bits) = (each.scalar, each.value(&dispatch.overrides));
        let value =
            if scalar.is_float() { scalar.to_float(bits) } else { scalar.to_int(bits) as f64 };
        constants.insert(each.id.to_string(), value.into());
    }
    let reflection: Value = serde_json::from_str(&compiled.to_json()).unwrap();
    let described =
        reflection["kernels"].as_array().unwrap().iter().find(|each| each["name"] == *kernel.name);
    let inputs: Vec<&Vec<u8>> = dispatch.buffers.iter().chain([&dispatch.push]).collect();
    let job = json!({
        "wgsl": compiled.wgsl.as_ref().expect("the target is WebGPU"),
        "kernel": described,
        "groups": dispatch.groups,
        "constants": constants,
        "sizes": inputs.iter().map(|bytes| bytes.len()).collect::<Value>(),
    });
    // One line of JSON, and then the bytes of each input.
    let mut message = format!("{job}\n").into_bytes();
    for bytes in inputs {
        message.extend(bytes);
    }

    let (browser, waiting) = &mut *RUNNER.lock().unwrap_or_else(PoisonError::into_inner);
    waiting.take().expect("the browser has stopped").respond(Response::from_data(message)).unwrap();
    let (request, answer) = browser.next_post();
    if waiting.insert(request).url() != "/done" {
        return Err(format!("the browser refuses it\n{}", String::from_utf8_lossy(&answer)));
    }
    let mut rest = &answer[..];
    for (parameter, bytes) in kernel.buffers.iter().zip(&mut dispatch.buffers) {
        if parameter.binding.kind.is_writable() {
            *bytes = rest.split_off(..bytes.len()).unwrap().into();
        }
    }
    Ok(())
}
