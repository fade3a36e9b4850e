//! Every operator, maths function and conversion, for every scalar type, alone and in vectors, on
//! pairs of edge values that arrive at run time.

mod library;
mod precision;
mod reference;

use std::fmt::Write;

use reknit_ir::{Class, Group, Operand, Prim, Scalar, Type};
use reknit_tests::{Program, Runner};

use precision::Verdict;

/// What is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Prim(Prim),
    /// `as`.
    Convert(Scalar),
    FromBits,
}

/// An expression in `a`, `b` and `c`, which have the type under test, and `m`, which has `bool`s.
struct Case {
    operation: Operation,
    source: String,
    result: Type,
}

fn type_name(ty: Type) -> String {
    reknit_ir::Types::default().name(ty)
}

fn spell(prim: Prim) -> String {
    use Prim::*;
    let binary = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge];
    let mut symbols = binary.into_iter().zip("+ - * / % & | ^ << >> == != < <= > >=".split(' '));
    match (prim, symbols.find(|row| row.0 == prim)) {
        (_, Some((_, symbol))) => format!("a {symbol} b"),
        (Scale, _) => "a * b.x".into(),
        (Neg, _) => "-a".into(),
        (Not, _) => "!a".into(),
        (Select, _) => "select(a, b, m)".into(),
        _ => {
            let args = ["a", "b", "c"][..prim.signature().params.len()].join(", ");
            format!("{}({args})", prim.name())
        }
    }
}

/// `types` are those that the runner has.
fn cases(t: Type, scalar: Scalar, types: &[Scalar]) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |operation, source, result| cases.push(Case { operation, source, result });
    for &prim in Prim::ALL {
        let row = prim.signature();
        if !matches!(row.group, Group::Operator | Group::Maths) || !row.accepts(t) {
            continue;
        }
        // These two change the number of components, and are tested with the library's packing.
        if matches!(prim, Prim::PackHalves | Prim::UnpackHalves) {
            continue;
        }
        // As in Rust, source cannot negate an unsigned number.
        if prim == Prim::Neg && !Class::SIGNED.contains(scalar) {
            continue;
        }
        add(Operation::Prim(prim), spell(prim), row.result.at(t));
        if row.params.contains(&Operand::Amount) {
            for other in types.iter().copied().filter(|&s| s.is_int() && s != scalar) {
                let amount = format!("(b as {})", type_name(t.with(other)));
                add(Operation::Prim(prim), spell(prim).replace(" b", &format!(" {amount}")), t);
            }
        }
    }
    for &to in types.iter().filter(|to| to.is_int() || to.is_float() && scalar != Scalar::Bool) {
        add(Operation::Convert(to), format!("a as {}", type_name(t.with(to))), t.with(to));
    }
    if scalar.is_float() && t.components() == 1 {
        add(Operation::FromBits, format!("{}::from_bits(a.to_bits())", scalar.name()), t);
    }
    cases
}

/// A kernel that reads `a`, `b`, `c` and `m` for its lane, and writes the result of each case to
/// the next elements of the buffer for its type.
fn kernel(t: Type, scalar: Scalar, cases: &[Case], lanes: usize, types: &[Scalar]) -> String {
    let n = t.components();
    let stored = |scalar: Scalar| if scalar == Scalar::Bool { "u32" } else { scalar.name() };
    let mut source = format!("kernel k(input: &[{}], flags: &[u32]", stored(scalar));
    for &output in types {
        write!(source, ", {}s: &mut [{}]", output.name(), stored(output)).unwrap();
    }
    writeln!(source, ") {{ let i = global_id().x; if i >= {lanes} {{ return; }}").unwrap();
    let mut define = |name, component: &dyn Fn(u32) -> String| {
        let vector = if n > 1 { format!("vec{n}") } else { String::new() };
        let components: Vec<String> = (0..n).map(component).collect();
        writeln!(source, "let {name} = {vector}({});", components.join(", ")).unwrap();
    };
    let test = if scalar == Scalar::Bool { " != 0" } else { "" };
    for (operand, name) in ["a", "b", "c"].into_iter().enumerate() {
        define(name, &|j| format!("input[3 * ({n} * i + {j}) + {operand}]{test}"));
    }
    define("m", &|j| format!("flags[{n} * i + {j}] != 0"));
    let mut next = [0; Scalar::ALL.len()];
    for case in cases {
        let (output, count) = (case.result.scalar().unwrap(), case.result.components() as usize);
        let cast = if output == Scalar::Bool { " as u32" } else { "" };
        write!(source, "let r = {};", case.source).unwrap();
        for j in 0..count {
            let pick = if count > 1 { [".x", ".y", ".z", ".w"][j] } else { "" };
            write!(source, " {}s[{} + i] = r{pick}{cast};", output.name(), next[output as usize])
                .unwrap();
            next[output as usize] += lanes;
        }
        source.push('\n');
    }
    source + "}"
}

/// One component of `a`, `b`, `c` and `m`.
type Operands = [u64; 4];

/// Every pair of edge values, each with a third at random, in random order.
fn operands(scalar: Scalar) -> Vec<Operands> {
    let (edges, mut rng) = (reference::edges(scalar), fastrand::Rng::with_seed(1));
    let mut all = Vec::new();
    for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        all.push([a, b, edges[rng.usize(..edges.len())], rng.u64(..2)]);
    }
    rng.shuffle(&mut all);
    all
}

fn check(runner: Runner, scalar: Scalar, n: usize) {
    let t = Type::of(scalar, n as u32);
    let types: Vec<Scalar> = Scalar::ALL.into_iter().filter(|&each| runner.has(each)).collect();
    let (cases, mut operands) = (cases(t, scalar, &types), operands(scalar));
    if n > 1 {
        // The scalar has had every pair. Vectors get a share, and numbers that no sum overflows on.
        operands.truncate(96);
        operands.extend(reference::ordinary(scalar, 48));
    }
    let lanes = operands.len() / n;
    let source = kernel(t, scalar, &cases, lanes, &types);
    let program = Program::new(&source).with_narrow(runner.narrow());
    let input: Vec<u64> = operands.iter().flat_map(|operands| &operands[..3]).copied().collect();
    let flags: Vec<u32> = operands.iter().map(|operands| operands[3] as u32).collect();
    let mut launch = program.launch("k", &[lanes.div_ceil(64)]).bits(scalar, &input).buffer(&flags);
    for &output in &types {
        let results = cases.iter().filter(|case| case.result.scalar() == Some(output));
        let count: usize = results.map(|case| case.result.components() as usize * lanes).sum();
        launch = launch.bits(output, &vec![0x5555; count.next_multiple_of(4).max(4)]);
    }
    let output = launch.run(runner);
    let mut results = Scalar::ALL.map(|_| Vec::new().into_iter());
    for (position, &scalar) in types.iter().enumerate() {
        results[scalar as usize] = output.bits(2 + position, scalar).into_iter();
    }

    let mut complaints = Vec::new();
    for Case { operation, source, result } in &cases {
        let (to, mut judged, mut wrong) = (result.scalar().unwrap(), 0, Vec::new());
        for j in 0..result.components() as usize {
            for (lane, got) in operands.chunks_exact(n).zip(&mut results[to as usize]) {
                match precision::judge(runner, *operation, [scalar, to], lane, j, got) {
                    Verdict::Open => {}
                    Verdict::Right => judged += 1,
                    Verdict::Wrong(expected) => wrong.push((lane, j, got, expected)),
                }
            }
        }
        let case = format!("`{source}` on {}", type_name(t));
        if let Some(&(lane, j, got, expected)) = wrong.first() {
            let args: Vec<_> = lane.iter().map(|o| [0, 1, 2].map(|i| scalar.show(o[i]))).collect();
            let (got, expected, count) = (to.show(got), to.show(expected), wrong.len());
            complaints
                .push(format!("{case}, {count} times: {args:?}[{j}] gives {got}, not {expected}"));
        } else if judged == 0 {
            complaints.push(format!("{case} has no operands for which its result is defined"));
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

macro_rules! scalars {
    ($($test:ident: $scalar:ident),+) => {
        $(fn $test(runner: Runner) {
            // Each size of vector has its turn, and all floats have `cross`.
            let scalar = Scalar::$scalar;
            let size = if scalar.is_float() { 3 } else { 2 + scalar as usize % 3 };
            for n in [1, size] { check(runner, scalar, n); }
        })+

        on_both!($($test),+);
    };
}

scalars!(
    bools: Bool, i8s: I8, u8s: U8, i16s: I16, u16s: U16, i32s: I32, u32s: U32, i64s: I64, u64s: U64,
    f16s: F16, f32s: F32, f64s: F64
);
