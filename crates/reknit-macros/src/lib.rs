//! The macro `include_kernels!`, which compiles kernels while rustc compiles their host. Depend on
//! the crate `reknit-host`, which re-exports it and has the types that its output names.

mod arguments;

use std::path::{Path, PathBuf};

use proc_macro::{Group, Span, TokenStream, TokenTree};
use reknit::disk::Disk;
use reknit::{Format, Loader};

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
/// | `optimize = false` | `-O0` |
/// | `bounds_checks = true` | `--bounds-checks` |
/// | `debug = true` | `-g` |
/// | `maximal_reconvergence = true` | `--reconvergence maximal` |
/// | `remarks = true` | `--remarks` |
/// | `warnings_are_errors = true` | `-Werror` |
#[proc_macro]
pub fn include_kernels(input: TokenStream) -> TokenStream {
    let arguments = syn::parse_macro_input!(input as Arguments);
    let span = arguments.path.span();
    // This `unwrap` cannot fail inside a macro. It turns syn's span into the compiler's own.
    expand(&arguments, span.unwrap())
        .unwrap_or_else(|message| syn::Error::new(span, message).into_compile_error().into())
}

/// Compiles the file, and gives the generated items or the text of an error. `span` is the path's.
fn expand(Arguments { path, options }: &Arguments, span: Span) -> Result<TokenStream, String> {
    let name = calling_folder(span).join(path.value()).display().to_string();
    let source = Disk.load(&name).map_err(|cause| {
        format!("cannot read `{name}`: {cause}\nthe path starts from the folder of this Rust file")
    })?;
    let compiled = reknit::compile_with(&name, source, options, &mut Disk)
        .map_err(|error| format!("`{name}` does not compile\n{error}"))?;

    let mut code = compiled.to_rust();
    for file in [&name].into_iter().chain(&compiled.imports) {
        // rustc tells cargo of each file that is included, so a change to it starts a new build.
        let file = std::path::absolute(file).map_err(|cause| format!("`{file}`: {cause}"))?;
        code += &format!(
            "const _: &[::core::primitive::u8] = ::core::include_bytes!({:?});",
            file.display().to_string()
        );
    }
    let mut tokens = parse(&code);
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
