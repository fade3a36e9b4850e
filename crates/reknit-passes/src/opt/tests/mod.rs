//! Runs each pass on the file of its name. A file is one module; the indented comments in a function
//! say what that function's text must hold afterwards: `// 2: mul` asks for `mul` on exactly two
//! lines. Any other comment stands at the start of its line, and begins with a letter.

use reknit_ir::{parse, verify};

use super::*;

/// How many lines must hold a text.
struct Expectation<'a> {
    count: usize,
    part: &'a str,
}

/// The expectations in the text of a function. A comment that is neither one nor prose is a fault.
fn expectations(function: &str) -> Vec<Expectation<'_>> {
    let mut all = Vec::new();
    for line in function.lines() {
        let Some((before, comment)) = line.split_once("//") else { continue };
        if before.is_empty() && comment.trim_start().starts_with(char::is_alphabetic) {
            continue;
        }
        let expectation = comment.split_once(": ").and_then(|(count, part)| {
            Some(Expectation { count: count.trim().parse().ok()?, part })
        });
        all.push(expectation.unwrap_or_else(|| panic!("`{line}` is not `// COUNT: TEXT`")));
    }
    all
}

fn check(text: &str, pass: impl FnOnce(&mut Module)) {
    let mut module = parse(text).unwrap_or_else(|error| panic!("{error}"));
    verify(&module).unwrap_or_else(|error| panic!("{error}"));
    pass(&mut module);
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let (printed, mut checked) = (format!("\n{module}"), 0);
    let text = format!("\n{text}");
    let mut functions = text.split("\nfn ");
    assert!(expectations(functions.next().unwrap()).is_empty(), "an expectation is in no function");
    for function in functions {
        let name = function.split(' ').next();
        let after = printed.split("\nfn ").skip(1).find(|after| after.split(' ').next() == name);
        for Expectation { count, part } in expectations(function) {
            let after = after.expect("the function is gone");
            let found = after.lines().skip(1).filter(|line| line.contains(part)).count();
            assert_eq!(found, count, "lines with `{part}` in\n{after}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
#[should_panic(expected = "is not `// COUNT: TEXT`")]
fn a_malformed_expectation_fails() {
    check("fn @f {\n    // 1: return\n    // 0 return\nb0:\n    return\n}\n", |_| {});
}

fn each_function(module: &mut Module, pass: impl Fn(&mut Context)) {
    let mut facts = ModuleFacts::new(module, Workarounds::default());
    for func in module.functions.keys() {
        let mut optimizer = Optimizer { module, facts: &facts, func, remarks: None };
        pass(&mut optimizer.context());
        facts.effects[func] = CallEffects::of(&optimizer.context());
    }
}

fn numbered(cx: &mut Context) {
    let analyses = Analyses::new(cx.function);
    gvn::run(cx, &analyses, &Writes::new(cx, &analyses));
}

fn hoisted(cx: &mut Context) -> (Analyses, licm::LoopHomes) {
    let analyses = Analyses::new(cx.function);
    let homes = licm::run(cx, &analyses, &Writes::new(cx, &analyses));
    (analyses, homes)
}

macro_rules! passes {
    ($($name:ident: $pass:expr;)+) => {$(
        #[test]
        fn $name() {
            let text = include_str!(concat!(stringify!($name), ".ir"));
            check(text, |module| each_function(module, $pass));
        }
    )+};
}

passes! {
    mem2reg: |cx| _ = mem2reg::run(cx);
    sroa: |cx| { sroa::run(cx); numbered(cx); dce::run(cx) };
    sccp: |cx| { assert!(sccp::may_pay(cx.function)); sccp::run(cx) };
    simplify_cfg: |cx| _ = simplify_cfg::run(cx, BlockOrder::Unknown);
    unroll: |cx| { unroll::run(cx, &mut Budget { function: 100, ..Budget::FULL }); sccp::run(cx); simplify_cfg::run(cx, BlockOrder::Unknown); };
    if_conversion: |cx| _ = if_conversion::run(cx);
    simplify: |cx| { numbered(cx); dce::run(cx) };
    gvn: numbered;
    load_forwarding: numbered;
    licm: |cx| _ = hoisted(cx);
    phi_to_select: |cx| { let (analyses, homes) = hoisted(cx); phi_to_select::run(cx, &analyses, &homes) };
    induction: |cx| { let (analyses, homes) = hoisted(cx); induction::run(cx, &analyses, &homes); dce::run(cx) };
    select_to_phi: |cx| { select_to_phi::run(cx); dce::run(cx) };
    dce: dce::run;
    guards: guards::run;
}

#[test]
fn inlining() {
    check(include_str!("inlining.ir"), |module| inlining::run(module, None));
}

#[test]
fn unrolling_stops_where_the_module_has_spent_its_budget() {
    let marks = |budget: fn() -> Budget| {
        let mut module = parse(include_str!("unroll.ir")).unwrap();
        each_function(&mut module, |cx| _ = unroll::run(cx, &mut budget()));
        let blocks = module.functions.values().flat_map(|function| function.blocks.values());
        blocks.filter(|block| block.unroll.is_some()).count()
    };
    let usual = marks(|| Budget::FULL);
    assert!(marks(|| Budget { module: 0, ..Budget::FULL }) > usual);
    assert!(marks(|| Budget { steps: 0, ..Budget::FULL }) > usual);
}

#[test]
fn a_helper_of_many_empty_blocks_is_not_copied_to_many_calls() {
    let blocks: String = (0..200).map(|i| format!("b{i}:\n jump b{}\n", i + 1)).collect();
    let calls = " call @f\n".repeat(200);
    let text = format!(
        "kernel @k workgroup(1, 1, 1)\nfn @f {{\n{blocks}b200:\n return\n}}\n\
         fn @k {{\n// 200: call\nb0:\n{calls} return\n}}\n"
    );
    check(&text, |module| inlining::run(module, None));
}

#[test]
fn helpers_that_each_call_the_last_twice_stay_small() {
    let mut text = "var $x: u32 shared\nkernel @f40 workgroup(1, 1, 1)\n".to_owned();
    text += "fn @f0 {\nb0:\n atomic_store $x, 1u32\n return\n}\n";
    for i in 0..40 {
        text += &format!("fn @f{} {{\nb0:\n call @f{i}\n call @f{i}\n return\n}}\n", i + 1);
    }
    let mut module = parse(&text).unwrap();
    optimize(&mut module, Workarounds::default(), None);
    assert!(
        module.functions.values().map(|function| function.insts().count()).sum::<usize>() < 400
    );
}
