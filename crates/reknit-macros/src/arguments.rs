//! Parses the macro's arguments: a path, and then any of the fields of `reknit::Options`.
//!
//! ```text
//! include_kernels!("blur.rk", target = "vulkan1.3", defines(RADIUS = "4"));
//! ```

use reknit::{Narrow, Options, Target};
use syn::meta::ParseNestedMeta;
use syn::parse::{ParseStream, Parser};
use syn::{LitBool, LitStr, Result, Token};

/// The arguments of one call of the macro.
pub struct Arguments {
    /// The path of the source file. Every error and warning of the compiler is shown at it.
    pub path: LitStr,
    pub options: Options,
}

impl Arguments {
    /// Reads them. `options` are the defaults.
    pub fn parse(input: ParseStream, mut options: Options) -> Result<Self> {
        let path = input.parse()?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        // The rest has the syntax of an attribute's arguments, which syn has a parser for.
        syn::meta::parser(|option| set_option(&mut options, &option)).parse2(input.parse()?)?;
        Ok(Self { path, options })
    }
}

/// Reads one option into `options`.
fn set_option(options: &mut Options, option: &ParseNestedMeta) -> Result<()> {
    let flag = || Ok::<_, syn::Error>(option.value()?.parse::<LitBool>()?.value);
    match &*name(option)? {
        "bounds_checks" => options.bounds_checks = flag()?,
        "debug" => options.debug = flag()?,
        "maximal_reconvergence" => options.maximal_reconvergence = flag()?,
        "optimize" => options.optimize = flag()?,
        "remarks" => options.remarks = flag()?,
        "warnings_are_errors" => options.warnings_are_errors = flag()?,
        "entry" => options.entry = Some(text(option)?),
        "target" => options.target = one_of(option, "targets", Target::ALL, Target::name)?,
        "narrow" => options.narrow = one_of(option, "modes", Narrow::ALL, Narrow::name)?,
        "defines" => option.parse_nested_meta(|define| {
            options.defines.push((name(&define)?, text(&define)?));
            Ok(())
        })?,
        _ => {
            return Err(option.error(
                "the options are `bounds_checks`, `debug`, `defines`, `entry`, \
                 `maximal_reconvergence`, `narrow`, `optimize`, `remarks`, `target` and `warnings_are_errors`",
            ));
        }
    }
    Ok(())
}

/// Reads the `= "name"` of one of some values, which an error calls `what`.
fn one_of<T: Copy>(
    option: &ParseNestedMeta,
    what: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let given = text(option)?;
    all.iter().copied().find(|&value| name(value) == given).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&value| name(value)).collect();
        option.error(format!("the {what} are {names:?}"))
    })
}

/// The name of an option or of a constant, without any `r#`.
fn name(option: &ParseNestedMeta) -> Result<String> {
    Ok(option.path.require_ident()?.to_string().trim_start_matches("r#").into())
}

/// Reads the `= "text"` after a name.
fn text(option: &ParseNestedMeta) -> Result<String> {
    Ok(option.value()?.parse::<LitStr>()?.value())
}
