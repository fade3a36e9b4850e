//! The library, as a program that depends on it sees it.

use reknit::host::{BufferKind, Layout, Scalar};
use reknit::{Compiled, Error, Format, Options, Severity, compile};

const SCALE: &str = "
#[workgroup(8, 2)]
kernel scale(x: &[f32], n: u32, by: f32, y: &mut [f32]) {
    let spare = 1;
    y[n] = x[n] * by;
}";

#[test]
fn a_compilation_gives_the_interface_and_the_warnings() {
    let compiled = compile("scale.rk", SCALE, &Options::default()).unwrap();
    let [kernel] = &compiled.kernels[..] else { panic!("{:?}", compiled.kernels) };
    assert_eq!((&*kernel.name, kernel.workgroup, kernel.push_size), ("scale", [8, 2, 1], 8));
    let bindings = kernel.buffers.iter().map(|b| (&*b.name, b.binding.index, b.binding.kind));
    assert!(bindings.eq([("x", 0, BufferKind::Read), ("y", 1, BufferKind::Write)]));
    let by = &kernel.values[1];
    assert_eq!((&*by.name, by.offset, &by.layout), ("by", 4, &Layout::Scalar(Scalar::F32)));

    let [warning] = compiled.warnings.iter().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(warning.severity, Severity::Warning);
    assert_eq!(warning.location.unwrap().to_string(), "scale.rk:4:9");
    assert!(warning.text.contains("spare"));
}

#[test]
fn a_compilation_tells_the_features_that_it_needs() {
    let plain = compile("scale.rk", SCALE, &Options::default()).unwrap();
    assert_eq!(plain.features(), []);

    let mut options = Options::default();
    options.target = reknit::Target::Vulkan1_3;
    let wide = compile("k.rk", "kernel k(x: &mut f64) { *x *= 2.0; }", &options).unwrap();
    assert_eq!(wide.features(), [reknit::Feature::Float64]);
    let json: serde_json::Value = serde_json::from_str(&wide.to_json()).unwrap();
    assert_eq!(json["features"], serde_json::json!(["shaderFloat64"]));
    assert_eq!(json["target_env"], "vulkan1.3");
    assert_eq!(json["kernels"][0]["buffers"][0]["name"], "x");
}

#[test]
fn an_error_prints_by_itself() {
    let error = compile("bad.rk", "kernel k() {\n  let _x = nowhere;\n}", &Options::default());
    let error = error.unwrap_err();
    assert!(!error.is_internal());
    assert!(error.diagnostics().render(Format::Short).starts_with("bad.rk:2:12: error: "));
    let error: Box<dyn std::error::Error + Send + Sync> = error.into();
    for text in [format!("{error}"), format!("{error:?}")] {
        assert!(text.contains("bad.rk:2:12") && text.contains("let _x = nowhere;"), "{text}");
    }
}

#[test]
fn threads_get_the_same_words() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Options, Compiled, Error)>();
    let words = || compile("scale.rk", SCALE, &Options::default()).unwrap().words;
    for thread in [(); 4].map(|()| std::thread::spawn(words)) {
        assert_eq!(thread.join().unwrap(), words());
    }
}

#[test]
fn a_loader_is_asked_for_each_file_once() {
    let source = r#"import "a.rk"; import "./x/../a.rk"; #[workgroup(N * 2)] kernel k() {}"#;
    let mut asked = Vec::new();
    let mut loader = |name: &str| {
        asked.push(name.to_owned());
        Ok("override N: u32 = 3;".into())
    };
    let compiled = reknit::compile_with("in/k.rk", source, &Options::default(), &mut loader);
    let kernel = &compiled.unwrap().kernels[0];
    assert_eq!(asked, ["in/a.rk"]);
    assert_eq!(
        (kernel.workgroup, kernel.sizes(&[(0, 5)]).unwrap().workgroup),
        ([6, 1, 1], [10, 1, 1])
    );
    assert!(kernel.sizes(&[(0, 0)]).is_err());
    assert!(
        compile("k.rk", source, &Options::default())
            .unwrap_err()
            .to_string()
            .contains("compile_with")
    );
}

#[test]
fn a_parameter_whose_layout_is_a_huge_tree_is_refused() {
    let compile = |depth: u32| {
        let pair = |n| format!("struct S{} {{ a: S{n}, b: S{n} }}", n + 1);
        let structs: String = (0..depth).map(pair).collect();
        let source = format!("struct S0 {{ a: u32 }} {structs} kernel k(_x: &S{depth}) {{}}");
        reknit::compile("k.rk", source, &Default::default())
    };
    assert_eq!(compile(10).unwrap().kernels[0].buffers[0].layout.size(), Some(4096));
    assert!(compile(24).unwrap_err().to_string().contains("more than 250000 fields"));
}
