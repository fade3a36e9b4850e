//! Input that is very long or very deep, compiled on a test's own 2 MiB stack.

use reknit_tests::{Program, Runner};

fn kernel(body: &str) -> String {
    format!(
        "#[workgroup(8)] kernel k(x: &[u32], out: &mut [u32]) {{ let me = local_index(); let n = x[me]; {body} }}"
    )
}

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let nest = |open: &str, middle: &str, close: &str| {
        open.repeat(200_000) + middle + &close.repeat(200_000)
    };
    let cases = [
        (format!("out[0] = {};", nest("(", "n", ")")), "nested too deeply"),
        (nest("{", "", "}"), "nested too deeply"),
        (format!("out[0] = {};", nest("!", "n", "")), "nested too deeply"),
        (format!("out[0] = {};", nest("", "n", ".abs()")), "nested too deeply"),
        (
            format!("out[0] = {};", nest("if ", "true", " { true } else { true }")),
            "nested too deeply",
        ),
        (format!("let a: {};", nest("[", "u32", "; 1]")), "nested too deeply"),
        (
            format!("let a0 = n; {}", lines(99, |i| format!("let a{} = [a{i}];", i + 1))),
            "nest at most 64",
        ),
        ("!".repeat(4_000_000), "the program is too long"),
        (
            lines(30, |i| format!("const _A{i}: [u32; 900_000] = [1; 900_000];")),
            "for all constants together",
        ),
        (
            format!(
                "{} loop {{ {} }} {}",
                lines(2100, |i| format!("let mut v{i} = n;")),
                lines(2100, |i| format!("v{i} += 1; if x[{i}] == 1 {{ break; }}")),
                lines(2100, |i| format!("out[0] += v{i};")),
            ),
            "grows too large",
        ),
        (format!("print(\"{}\"{});", "{}".repeat(64), ", n".repeat(64)), "at most 63 values"),
        (
            format!("}} kernel many({}) {{", lines(16_384, |i| format!("_v{i}: u32,"))),
            "at most 16383",
        ),
        ("let a = [0u32; 4_000_000_000];".into(), "length must be from 1"),
        (
            format!("{} barrier(); {}", "for _ in 0..2 {".repeat(256), "}".repeat(256)),
            "at most 255 loops",
        ),
    ];
    for (body, message) in cases {
        let error =
            reknit::compile("k.rk", kernel(&body), &Default::default()).unwrap_err().to_string();
        assert!(error.contains(message) && error.len() < 5000, "{message}: {:.500}", error);
    }
}

/// Compiles at both levels, and gives what the interpreter computes.
fn computes(source: &str, x: [u32; 8]) -> Vec<u32> {
    for optimize in [false, true] {
        let mut options = reknit::Options::default();
        options.optimize = optimize;
        reknit::compile("k.rk", source, &options).unwrap_or_else(|error| panic!("{error}"));
    }
    Program::new(source).launch("k", &[1]).buffer(&x).zeros(8).run(Runner::Interpreter(8)).get(1)
}

const X: [u32; 8] = [0, 1, 7, 39, 40, 99, 2999, 5000];

#[test]
fn long_flat_code_compiles() {
    let sum = kernel(&format!("out[me] = n{};", " + n".repeat(49_999)));
    assert_eq!(computes(&sum, X), X.map(|x| x * 50_000));
    let helpers = lines(3000, |i| format!("fn f{}(x: u32) -> u32 {{ f{i}(x) + 1 }}", i + 1));
    let chain = format!(
        "fn f0(x: u32) -> u32 {{ barrier(); x }} {helpers} {}",
        kernel("out[me] = f3000(n);")
    );
    assert_eq!(computes(&chain, X), X.map(|x| x + 3000));
}

#[test]
fn a_loop_fills_a_long_constant_table() {
    let table = "struct Entry { square: u32, sums: [u32; 2] }
    const SUMS: [u32; 60_000] = {
        let mut sums = [0; 60_000];
        for i in 1..60_000 { sums[i] = sums[i - 1] + i; }
        sums
    };
    const ENTRIES: [Entry; 6000] = {
        let mut all = [Entry { square: 1, sums: [2, 3] }; 6000];
        for i in 0..6000 { all[i].square = i * i; all[i].sums[1] += SUMS[10 * i]; }
        all
    };";
    let body = "out[me] = SUMS[59_999 - n] ^ ENTRIES[n].square ^ ENTRIES[n].sums[1];";
    let sum = |n: u32| (0..=n).sum::<u32>();
    let expected = X.map(|n| sum(59_999 - n) ^ (n * n) ^ (3 + sum(10 * n)));
    assert_eq!(computes(&format!("{table} {}", kernel(body)), X), expected);
}

#[test]
fn long_comments_and_names_compile() {
    let (name, comments) = ("é".repeat(100_000), "// a\n/* b */\u{a0}".repeat(100_000));
    let source = kernel(&format!("{comments} let {name} = n; out[me] = {name};"));
    assert_eq!(computes(&source, X), X);
}

#[test]
fn deep_code_within_the_limits_compiles() {
    let ifs = lines(1000, |i| format!("if n > {i} {{ out[me] += 1;")) + &"}".repeat(1000);
    assert_eq!(computes(&kernel(&ifs), X), X.map(|x| x.min(1000)));
    let loops = "for _ in 0..x[1] {".repeat(255) + "out[me] = subgroup_add(n);" + &"}".repeat(255);
    assert_eq!(computes(&kernel(&loops), X), [X.iter().sum::<u32>(); 8]);
}

#[test]
fn helpers_that_each_call_the_one_before_twice_do_not_multiply() {
    let helper = |i| {
        format!(
            "fn f{}(p: &mut u32) {{ let mut a = *p; let mut b = 1; f{i}(&mut a); f{i}(&mut b); *p = a + b; }}",
            i + 1
        )
    };
    let source = format!(
        "fn f0(p: &mut u32) {{ *p += 1; }} {} {}",
        lines(40, helper),
        kernel("f40(&mut out[me + n]);")
    );
    assert!(reknit::compile("k.rk", source, &Default::default()).unwrap().words.len() < 200_000);
}

/// Past the structurizer's budgets, on a driver: guards in sequence, values that go through
/// variables, and a nest of loops as one.
fn flattened_code_is_right(runner: Runner) {
    let run = |body: String| {
        Program::new(&kernel(&body)).launch("k", &[1]).buffer(&X).zeros(8).run(runner).get::<u32>(1)
    };
    let chain = lines(100, |i| format!("if n == {i} {{ {} }} else ", 3 * i));
    assert_eq!(
        run(format!("out[me] = {chain} {{ 1 }};")),
        X.map(|x| if x < 100 { 3 * x } else { 1 })
    );

    let exits = lines(150, |i| {
        format!("let v{i} = n * {i}; if n == {i} {{ out[me] = v{i}; break 'all; }}")
    });
    let all = lines(150, |i| format!(" + v{i}"));
    assert_eq!(
        run(format!("'all: {{ {exits} out[me] = 0{all}; }}")),
        X.map(|x| x * if x < 150 { x } else { 149 * 75 })
    );

    let nest = lines(24, |i| {
        format!("for i{i} in 0..1 + (n >> {} & 1) * {} {{", i % 3, u32::from(i % 8 == 7))
    });
    let trips = |x: u32| [7, 15, 23].map(|i| 1 + (x >> (i % 3) & 1));
    let expected = X.map(|x| trips(x).iter().product::<u32>() * (1 + trips(x)[2]) / 2);
    assert_eq!(
        run(format!("let mut s = 0; {nest} s += 1 + i23; {} out[me] = s;", "}".repeat(24))),
        expected
    );
}

on_both!(flattened_code_is_right);

/// spirv-val counts the local variables of all functions together.
#[test]
fn local_variables_are_limited_in_a_whole_module() {
    use reknit::pipeline::{Goal, compile};
    use reknit_ir::{Builder, Module, Op, Space, Type, VarData};
    let source = b"kernel a() {} kernel b() {}";
    let mut module = compile("k.rk", source, &Default::default(), Goal::Ir).unwrap().module;
    let Module { types, consts, vars, functions, .. } = &mut module;
    for function in functions.values_mut() {
        let mut b = Builder::new(types, consts, function);
        for _ in 0..524_288 / 2 {
            let var = VarData::new("", Type::U32, Space::Local, b.span);
            b.inst(Op::Load(vars.push(var)), Type::U32, &[]);
        }
    }
    let error = reknit_spirv::emit(&module, &Default::default()).unwrap_err();
    assert!(error.message.contains("at most 524287 local variables"), "{}", error.message);
}

#[test]
fn many_arrays_that_an_override_sizes() {
    let arrays = lines(5000, |i| format!("shared s{i}: [u32; N + {i}]; s{i}[0] = 1;"));
    let source = format!("override N: u32 = 1; kernel k() {{ {arrays} }}");
    let compiled = reknit::compile("k.rk", source, &Default::default()).unwrap();
    let bytes = compiled.kernels[0].sizes(&[(0, 3)]).unwrap().shared_bytes;
    assert_eq!(bytes, Some((0..5000).map(|i| 4 * (3 + i)).sum()));
}

#[test]
fn generic_code_that_grows_without_bound_is_refused() {
    let doubling = lines(40, |i| {
        let next = i + 1;
        format!(
            "fn f{i}<const N: u64>() {{ f{next}::<{{ 2 * N }}>(); f{next}::<{{ 2 * N + 1 }}>(); }}"
        )
    });
    let aliases = lines(40, |i| format!("type T{} = (T{i}, T{i});", i + 1));
    let closures = lines(40, |i| format!("let d{i} = c{i}; let c{} = || c{i}() + d{i}();", i + 1));
    let cases = [
        (format!("let c0 = || n; {closures} out[0] = c40();"), "too many captures"),
        (format!("{doubling} fn f40<const N: u64>() {{}} f0::<1>();"), "too many instances"),
        (
            "fn f<const N: u32>() { f::<{ N + 1 }>(); } f::<0>();".into(),
            "the limit is 64 instances",
        ),
        (format!("type T0 = u32; {aliases} let _a: T40;"), "the limit is"),
        (
            format!("let a0 = n; {}", lines(40, |i| format!("let a{} = (a{i}, a{i});", i + 1))),
            "the limit is",
        ),
        ("struct S<T>(Option<S<[T; 1]>>); let _s: S<u32>;".into(), "limit"),
        (
            "trait A {} impl<T> A for T where (T,): A {} fn f<T: A>() {} f::<u32>();".into(),
            "the limit is",
        ),
    ];
    for (body, message) in cases {
        let error = reknit::compile("k.rk", kernel(&body), &Default::default()).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}
