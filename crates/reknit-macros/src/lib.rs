//! The macro `include_kernels!`, which compiles kernels while rustc compiles their host. Depend on
//! the crate `reknit-host` or `reknit-wgpu`. Each re-exports its form of the macro, and has the types that
//! its output names.

mod arguments;

use std::path::{Path, PathBuf};

use proc_macro::{Group, Span, TokenStream, TokenTree};
use reknit::disk::Disk;
use reknit::pipeline::{self, Goal};
use reknit::{Format, Loader, Narrow, Options, Target};
use syn::parse::{ParseStream, Parser};

use crate::arguments::Arguments;

/// Compiles a file of kernels, and defines its SPIR-V, its structs and a module for each kernel.
///
/// As for `include_str!`, the path starts from the folder of the calling file, and the crate is
/// built again when the file or one of its imports changes. Options may follow the path:
///
/// | option | flag of `reknit build` |
/// |---|---|
/// | `defines(N = "256", …)` | `-D N=256` |
/// | `entry = "name"` | `--entry name` |
/// | `target = "vulkan1.3"` | `--target-env vulkan1.3` |
/// | `narrow = "packed"` | `--narrow packed` |
/// | `optimize = false` | `-O0` |
/// | `bounds_checks = true` | `--bounds-checks` |
/// | `debug = true` | `-g` |
/// | `maximal_reconvergence = true` | `--reconvergence maximal` |
/// | `remarks = true` | `--remarks` |
/// | `warnings_are_errors = true` | `-Werror` |
#[proc_macro]
pub fn include_kernels(input: TokenStream) -> TokenStream {
    include(input, Host::Any)
}

/// Compiles a file of kernels, and defines a function for each kernel, whose result a `Gpu` runs. It also
/// defines all that the macro of `reknit-host` does, and `FEATURES`, which a device needs for the file.
///
/// The path and the options are as for that macro, but the target is `"webgpu"` unless it is given. A version
/// of Vulkan allows 64-bit numbers and `fence`, and does not run in a browser.
#[proc_macro]
pub fn include_kernels_for_wgpu(input: TokenStream) -> TokenStream {
    include(input, Host::Wgpu)
}

/// The crate that the generated code is for.
#[derive(Clone, Copy, PartialEq)]
enum Host {
    Any,
    Wgpu,
}

fn include(input: TokenStream, host: Host) -> TokenStream {
    let mut defaults = Options::default();
    if host == Host::Wgpu {
        (defaults.target, defaults.narrow) = (Target::WebGpu, Narrow::Packed);
    }
    let expand = |arguments: Arguments| {
        let span = arguments.path.span();
        // This `unwrap` cannot fail inside a macro. It turns syn's span into the compiler's own.
        expand(&arguments, span.unwrap(), host).map_err(|message| syn::Error::new(span, message))
    };
    let arguments = (|input: ParseStream| Arguments::parse(input, defaults)).parse(input);
    arguments.and_then(expand).unwrap_or_else(|error| error.into_compile_error().into())
}

/// Compiles the file, and gives the generated items or the text of an error. `span` is the path's.
fn expand(
    Arguments { path, options }: &Arguments,
    span: Span,
    host: Host,
) -> Result<TokenStream, String> {
    let name = calling_folder(span).join(path.value()).display().to_string();
    let source = Disk.load(&name).map_err(|cause| {
        format!("cannot read `{name}`: {cause}\nthe path starts from the folder of this Rust file")
    })?;
    let program = pipeline::compile_with(&name, source, options, Goal::Spirv, &mut Disk)
        .map_err(|error| format!("`{name}` does not compile\n{error}"))?;

    // rustc tells cargo of each file that is included, so a change to it starts a new build.
    let mut files = String::new();
    for file in [&name].into_iter().chain(&program.imports) {
        let path = std::path::absolute(file).map_err(|cause| format!("`{file}`: {cause}"))?;
        files += &format!("({file:?}, ::core::include_bytes!({:?})),", path.display().to_string());
    }
    let calls = (host == Host::Wgpu)
        .then(|| pipeline::generate_for_wgpu(&program, &source_for(&files, options)));
    let compiled = program.into_compiled(options.target);
    let code = calls.unwrap_or_else(|| compiled.to_rust());
    let watched =
        format!("const _: &[(&::core::primitive::str, &[::core::primitive::u8])] = &[{files}];");
    let mut tokens = parse(&(code + &watched));
    if !compiled.warnings.is_empty() {
        // On stable Rust, a macro can warn only by using something deprecated.
        let note = format!("\n{}", compiled.warnings.render(Format::Human).trim_end());
        let warn = format!(
            "const _: () = {{ #[deprecated(note = {note:?})] const REKNIT: () = (); REKNIT }};"
        );
        tokens.extend(with_span(parse(&warn), span));
    }
    Ok(tokens)
}

/// The expression from which the interpreter of `reknit-wgpu` compiles the files again, with the options that
/// can change a result.
fn source_for(files: &str, options: &Options) -> String {
    let Options { defines, bounds_checks, .. } = options;
    let (target, narrow) = (options.target.name(), options.narrow.name());
    let entry = options.entry.as_deref().unwrap_or_default();
    format!(
        "::reknit_wgpu::generated::Source {{ files: &[{files}], defines: &{defines:?}, entry: {entry:?}, \
         target: {target:?}, narrow: {narrow:?}, bounds_checks: {bounds_checks} }}"
    )
}

/// The folder of the calling file. An editor that expands the macro may not say which file that is,
/// and then the crate's `src` is assumed.
fn calling_folder(span: Span) -> PathBuf {
    match span.local_file() {
        Some(file) => file.with_file_name(""),
        None => Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src"),
    }
}

fn parse(code: &str) -> TokenStream {
    code.parse().expect("the generator writes Rust")
}

/// The same tokens, all with this span, so that rustc shows a warning about them there.
fn with_span(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), with_span(group.stream(), span)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}
