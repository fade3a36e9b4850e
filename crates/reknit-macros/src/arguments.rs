//! What stands between the macro's brackets: a path, and then the fields of `reknit::Options`.

use reknit::Options;
use reknit::Target;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitBool, LitStr, Result, Token};

pub struct Arguments {
    pub path: LitStr,
    pub options: Options,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> Result<Self> {
        let (path, mut options) = (input.parse()?, Options::default());
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        syn::meta::parser(|option| set(&mut options, &option)).parse2(input.parse()?)?;
        Ok(Self { path, options })
    }
}

fn set(options: &mut Options, option: &ParseNestedMeta) -> Result<()> {
    let flag = || Ok::<_, syn::Error>(option.value()?.parse::<LitBool>()?.value);
    match &*name(option)? {
        "bounds_checks" => options.bounds_checks = flag()?,
        "debug" => options.debug = flag()?,
        "maximal_reconvergence" => options.maximal_reconvergence = flag()?,
        "optimize" => options.optimize = flag()?,
        "remarks" => options.remarks = flag()?,
        "warnings_are_errors" => options.warnings_are_errors = flag()?,
        "entry" => options.entry = Some(text(option)?),
        "target" => {
            let name = text(option)?;
            let Some(&target) = Target::ALL.iter().find(|target| target.name() == name) else {
                let names: Vec<_> = Target::ALL.iter().map(|target| target.name()).collect();
                return Err(option.error(format!("the targets are {names:?}")));
            };
            options.target = target;
        }
        "defines" => option.parse_nested_meta(|define| {
            options.defines.push((name(&define)?, text(&define)?));
            Ok(())
        })?,
        _ => {
            return Err(option.error(
                "the options are `bounds_checks`, `debug`, `defines`, `entry`, \
                 `maximal_reconvergence`, `optimize`, `remarks`, `target` and `warnings_are_errors`",
            ));
        }
    }
    Ok(())
}

fn name(option: &ParseNestedMeta) -> Result<String> {
    Ok(option.path.require_ident()?.to_string().trim_start_matches("r#").into())
}

fn text(option: &ParseNestedMeta) -> Result<String> {
    Ok(option.value()?.parse::<LitStr>()?.value())
}
