//! What the compiler decides about `par` loops, and what it says.

use reknit::pipeline::{self, Goal, Program};
use reknit_ir::host::Groups;
use reknit_ir::{Op, Prim};
use reknit_syntax::Format;

const HELPERS: &str = "
fn _fill(to: &mut [u32]) { par for i in 0..to.len() { to[i] = 1; } }
fn _bump(x: &mut u32) { *x += 1; }
";

fn compile(body: &str) -> Result<Program, reknit::Error> {
    let source = format!(
        "kernel k(a: &mut [u32], b: &mut [u32], n: u32) {{\n{body}\nlet _ = a.len() + b.len() + n; }}{HELPERS}"
    );
    pipeline::compile("par.rk", source.as_bytes(), &Default::default(), Goal::Check)
}

fn diagnostics(bodies: &[&str]) -> String {
    let said = bodies.iter().map(|body| {
        let (sources, list) =
            compile(body).map_or_else(pipeline::into_parts, |done| (done.sources, done.warnings));
        assert!(!list.is_empty(), "nothing is said about {body}");
        let text = sources.render(&list, Format::Human);
        assert!(!text.contains("internal error"), "{text}");
        text
    });
    said.collect::<Vec<_>>().join("\n")
}

#[test]
fn heads_and_bodies() {
    insta::assert_snapshot!(diagnostics(&[
        "par(vectr) for _i in 0..n {}",
        "par(gang, gang) for _i in 0..n {}",
        "par for _i in 0..n reduction(+: a[0]) {}",
        "par for _i in 0..n reduce(-: a[0]) {}",
        "par for _i in 0..n reduce(+: n) {}",
        "let mut x = 0.0; par for _i in 0..n reduce(^: x) {}",
        "par for _i in 0..n reduce(+: a[0], max: a[0]) {}",
        "let mut x = 0; par for i in 0..n { x = i; } a[0] = x;",
        "let mut x = 0; par for _i in 0..n { _bump(&mut x); }",
        "let mut x = [0; 4]; _fill(&mut x);",
        "let mut x = 0; par for i in 0..n reduce(+: x) { x += i; a[i] = x; }",
        "par for i in 0..n reduce(max: a[n + 1]) { a[n + 1] += i; }",
        "let mut x = [0; 2]; par for i in 0..n reduce(+: x[0]) { x[0] += x[1] + x[i]; }",
        "par for _i in 0..n reduce(+: a[0]) {\n    par for j in 0..n { a[0] += j; }\n}",
        "par for i in 0..n { if i == 1 { break; } }",
        "par for i in 0..n { if i == 1 { return; } }",
        "par for i in 0..n { if i == 1 { goto 'out; } } 'out:",
        "'all: for _k in 0..n { par for i in 0..n { if i == 1 { continue 'all; } } }",
    ]));
}

#[test]
fn nests() {
    insta::assert_snapshot!(diagnostics(&[
        "a[0] = local_index(); _fill(b);",
        "shared s: u32;\npar for i in 0..n { a[i] = s; }",
        "par(gang, worker) for _i in 0..n {\n    par(worker) for _j in 0..n {}\n}",
        "par(vector) for _i in 0..n {\n    par for _j in 0..n { par(gang) for _k in 0..n {} }\n}",
        "par(vector) for _i in 0..1 { _fill(a); }",
        "if n > 1 { goto 'two; }\n'one: a[0] = 0;\n'two: par(vector) for i in 0..n { a[i] = 1; }\nif n > 2 { goto 'one; }",
    ]));
}

#[test]
fn what_stands_in_the_way_of_gang() {
    let cases = [
        "let mut x = 0;\nPAR for i in 0..n reduce(+: x) { x += i; }\na[0] = x;",
        "a[0] = 0;\nPAR for i in 0..n reduce(+: a[0]) { a[0] += i; }",
        "PAR for i in 0..n { b[i] = a[i]; }\na[0] = 1;",
        "for _step in 0..n {\n    PAR for i in 0..n { a[i] += 1; }\n}",
        "let x = atomic_add(&mut b[0], 1);\nPAR for i in 0..n { a[i] = x; }",
        "b[0] += 1;\nPAR for i in 0..n { a[i] = 1; }",
        "let mut x = 0;\npar(vector) for i in 0..n reduce(+: x) { x += i; b[i] = 1; }\nPAR for i in 0..n { a[i] = x; }",
        "} kernel wide(c: &mut [u64]) {\nPAR for i in 0..9 reduce(+: c[0]) { c[0] += i; }\n} kernel rest(a: &[u32], b: &[u32], n: u32) { let _ = 0;",
    ];
    for case in cases {
        let plain = compile(&case.replace("PAR", "par")).unwrap();
        assert!(
            plain.warnings.iter().any(|warning| warning.message().contains("does without `gang`")),
            "{case}"
        );
    }
    let mut bodies = cases
        .map(|case| {
            case.replace("PAR", "par(gang)")
                .replace("} kernel wide", "let _ = a.len() + b.len() + n; } kernel wide")
        })
        .to_vec();
    bodies.push(cases[0].replace("PAR", "par"));
    insta::assert_snapshot!(diagnostics(&bodies.iter().map(String::as_str).collect::<Vec<_>>()));
}

/// A nest in short: `p{` opens a plain loop, and `g{`, `w{` and `v{` open fixed ones.
fn levels(nest: &str) -> String {
    let heads = [("p{", "par"), ("g{", "par(gang)"), ("w{", "par(worker)"), ("v{", "par(vector)")];
    let body = heads.iter().fold(nest.to_owned(), |text, (short, head)| {
        text.replace(short, &format!("{head} for _i in 0..n {{"))
    });
    let divisions = compile(&body).unwrap().divisions.into_iter();
    let initials = divisions
        .map(|each| each.levels.iter().map(|level| &level.name()[..1]).collect::<String>());
    initials
        .map(|levels| if levels.is_empty() { "-".into() } else { levels })
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn plain_loops_share_the_free_levels() {
    for (nest, expected) in [
        ("p{}", "gwv"),
        ("p{p{}}", "gw v"),
        ("p{p{p{}}}", "g w v"),
        ("p{p{p{p{p{}}}}}", "g w - - v"),
        ("p{p{p{}} p{}}", "g w v wv"),
        ("g{p{}}", "g wv"),
        ("g{p{p{p{}}}}", "g w - v"),
        ("p{v{}}", "gw v"),
        ("p{w{p{}}}", "g w v"),
        ("p{p{w{}}}", "g - w"),
        ("p{g{}}", "- g"),
        ("a[0] = 1; b[0] = a[0]; p{p{}}", "w v"),
        ("g{_fill(a);}", "g wv"),
    ] {
        assert_eq!(levels(nest), expected, "{nest}");
    }
}

#[test]
fn gang_is_kept_where_nothing_waits() {
    for body in [
        "par for i in 0..n { a[i] += 1; } par for i in 0..n { b[i] += 1; }",
        "if n > 9 { par for i in 0..n { a[i] = 1; } } else { par for i in 0..n { a[i] += 2; } }",
        "b[0] = n; atomic_add(&mut b[1], 1); _fill(a);",
        "for k in 0..n { par for i in 0..n reduce(+: a[k]) { a[k] += i; } }",
    ] {
        let program = compile(body).unwrap();
        assert_eq!(
            (program.warnings, program.kernels[0].groups),
            (Vec::new(), Groups::Any),
            "{body}"
        );
    }
    assert_eq!(
        compile("par(vector) for _i in 0..n {}").unwrap().kernels[0].groups,
        Groups::OneSuffices
    );
    assert_eq!(compile("").unwrap().kernels[0].groups, Groups::Given);
}

#[test]
fn only_the_barriers_that_are_needed() {
    let sum = "let mut s = 0; par for j in 0..n reduce(+: s) { s += j; }";
    for (body, expected) in [
        ("par for i in 0..n { a[i] += 1; }".into(), [0, 0]),
        (format!("par for i in 0..n {{ a[i] += 1; {sum} a[i] += s; }}"), [0, 0]),
        (
            "par(gang) for i in 0..n { b[i] = 1; par for j in 0..n { a[i * n + j] = 1; } }".into(),
            [0, 0],
        ),
        (
            "par(gang) for i in 0..n { b[i] = 1; par for j in 0..n { a[i * n + j] = b[i]; } }"
                .into(),
            [1, 0],
        ),
        (
            "par for i in 0..n { b[i] = 1; par for j in 0..n { a[i * n + j] = b[i]; } }".into(),
            [1, 0],
        ),
        (format!("par(gang) for i in 0..n {{ let x = a[i]; {sum} a[i] = x + s; }}"), [2, 0]),
    ] {
        let module = compile(&body).unwrap().module;
        let count = |prim| {
            module.functions[module.kernels[0].function]
                .insts()
                .filter(|inst| inst.op == Op::Prim(prim))
                .count()
        };
        assert_eq!([Prim::Barrier, Prim::SubgroupBarrier].map(count), expected, "{body}");
    }
}

#[test]
fn the_text_form_keeps_the_marks() {
    let program =
        compile("par(gang, vector) for i in 0..n reduce(+: a[0], max: b[0]) { a[0] += i; }")
            .unwrap();
    for (module, mark) in [
        (program.sequential.unwrap(), "par(gang, vector) $i reduce(add, max):"),
        (program.module, "any_groups"),
    ] {
        let text = module.to_string();
        let mut parsed = reknit_ir::parse(&text).unwrap();
        assert!(text.contains(mark), "{text}");
        assert_eq!((reknit_ir::verify(&parsed), parsed.to_string()), (Ok(()), text));
        let blocks =
            parsed.functions.values_mut().flat_map(|function| function.blocks.values_mut());
        if let Some(header) = blocks.into_iter().find(|block| block.par.is_some()) {
            header.insts.swap(0, 1);
            assert!(reknit_ir::verify(&parsed).unwrap_err().message.contains("another form"));
        }
    }
}

#[test]
fn helpers_that_multiply_are_refused() {
    let levels =
        (0..40).map(|n| format!("fn f{n}(a: &mut [u32]) {{ f{0}(a); f{0}(a); }}\n", n + 1));
    let source = levels.collect::<String>()
        + "fn f40(a: &mut [u32]) { a[0] = 1; } kernel k(a: &mut [u32]) { f0(a); par for _i in 0..1 {} }";
    let error = reknit::compile("par.rk", source, &Default::default()).unwrap_err();
    assert!(error.to_string().contains("too large once its helpers are inlined"), "{error}");
}
