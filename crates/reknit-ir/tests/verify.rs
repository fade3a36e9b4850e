//! The verifier finds each kind of fault.

use reknit_ir::{Block, Func, Module, Terminator, Value, parse, verify};

const PRELUDE: &str = "
struct %P { .a: u32, .b: f32 }
var $in: [u32] buffer(0, 0) read
var $out: [%P] buffer(0, 1) write
var $args: %P push
var $mine: u32 local
var $table: u32 constant 1u32
fn @meet {\nb0:\nbarrier\nreturn\n}
fn @outer {\nb0:\ncall convergent @meet\nreturn\n}
fn @same -> u32 {\nb0(v0: u32):\nreturn v0\n}
";

/// A module whose last function has these lines, with ` | ` between them.
fn with_body(lines: &str) -> Module {
    let lines = lines.replace(" | ", "\n");
    let head = "fn @f {\nb0(v90: u32, v91: vec2<f32>, v92: bool):";
    parse(&format!("{PRELUDE}{head}\n{lines}\n}}")).unwrap()
}

#[track_caller]
fn check(module: &Module, expected: &str) {
    let found = verify(module).map_or_else(|error| error.to_string(), |()| "no fault".into());
    assert!(found.ends_with(expected), "expected: {expected}\nfound: {found}\n{module}");
}

#[test]
fn instructions() {
    for (line, expected) in [
        ("v0: u32 = add v90, 1u32", "no fault"),
        ("v0: u32 = add v90, 1i32", "`f`, b0: instruction 0, `add`: expected `u32`, found `i32`"),
        ("v0: i32 = add v90, v90", "expected `u32`, found `i32`"),
        ("v0: u32 = add v90", "too few arguments"),
        ("barrier v90", "too many arguments"),
        ("v0: u32 = sqrt v90", "it does not take `u32`"),
        ("v0: vec2<f32> = cross v91, v91", "it does not take `vec2<f32>`"),
        ("v0: bool = lt v91, v91", "expected `vec2<bool>`, found `bool`"),
        ("v0: bool = convert v90", "it cannot make `bool` of `u32`"),
        ("v0: u32 = convert v91", "expected `vec2<u32>`, found `u32`"),
        ("v0: f64 = from_bits v90", "expected `u64`, found `u32`"),
        ("v0: vec3<f32> = construct v91, v91", "it has 4 components"),
        ("v0: vec3<f32> = construct v91, v90", "expected `f32`, found `u32`"),
        ("v0: %P = construct v90, v90", "expected `f32`, found `u32`"),
        ("v0: u32 = construct v90", "it cannot make `u32` of `u32`"),
        ("v0: f32 = extract 2, v91", "`vec2<f32>` has no member 2"),
        ("v0: vec2<f32> = insert 0, v91, v90", "expected `f32`, found `u32`"),
        ("v0: u32 = extract_at zero [u32; 2], v90", "`[u32; 2]` is not a vector"),
        ("v0: vec2<f32> = insert_at v91, 1.0f32, v92", "expected `u32`, found `bool`"),
        ("v0: vec2<f32> = swizzle xz, v91", "`vec2<f32>` has no member 2"),
        ("v0: u32 = get slot0", "a slot is left in the SSA form"),
        ("set slot0, v90", "a slot is left in the SSA form"),
    ] {
        check(&with_body(&format!("{line} | return")), expected);
    }
}

#[test]
fn memory() {
    for (line, expected) in [
        ("store $out[v90, 1u32], 1.0f32", "no fault"),
        ("store $out[v90, 0u32], 1.0f32", "expected `u32`, found `f32`"),
        ("store $mine", "too few arguments"),
        ("v0: u32 = load $out[v90, v90]", "the path picks a field with no constant"),
        ("v0: u32 = load $out[v90, 2u32]", "the path leaves `P`"),
        ("v0: u32 = load $in[v90, v90]", "the path leaves `u32`"),
        ("v0: u32 = load $in[0u64]", "expected `u32`, found `u64`"),
        ("v0: [u32] = load $in", "`[u32]` is not the type of a value"),
        ("v0: u32 = len $mine", "it needs a slice"),
        ("store $in[v90], v90", "`in` is only for reading"),
        ("store $args[0u32], v90", "`args` is only for reading"),
        ("store $table, v90", "`table` is only for reading"),
        ("v0: u32 = atomic_load $in[v90]", "no fault"),
        ("v0: u32 = atomic_add $in[v90], v90", "`in` is only for reading"),
        ("v0: u32 = atomic_add $mine, v90", "`mine` is not in a buffer or in shared memory"),
        ("v0: f32 = atomic_add $out[v90, 1u32], 1.0f32", "it does not take `f32`"),
    ] {
        check(&with_body(&format!("{line} | return")), expected);
    }
}

#[test]
fn calls() {
    for (line, expected) in [
        ("v0: u32 = call convergent @same, v90", "no fault"),
        ("v0: u32 = call @same, v92", "expected `u32`, found `bool`"),
        ("call @same, v90", "expected `u32`, found `()`"),
        ("call @meet", "the callee is convergent, and the call is not"),
        ("call @outer", "the callee is convergent, and the call is not"),
        ("call @f, v90, v91, v92", "the call is recursive"),
    ] {
        check(&with_body(&format!("{line} | return")), expected);
    }
    let mutual = "fn @a {\nb0:\ncall @b\nreturn\n}\nfn @b {\nb0:\ncall @a\nreturn\n}";
    check(&parse(mutual).unwrap(), "the call is recursive");
}

#[test]
fn control_flow() {
    let undominated = "does not dominate it";
    for (lines, expected) in [
        ("return v90", "the terminator: expected `()`, found `u32`"),
        ("branch v90, b1, b2 | b1: | return | b2: | return", "expected `bool`, found `u32`"),
        ("branch v92, b1, b1 | b1: | return", "two edges lead to b1"),
        ("jump b0(v90, v91, v92)", "an edge leads to the entry"),
        ("jump b1 | b1(v0: u32): | return", "the edge to b1: too few arguments"),
        ("jump b1(v92) | b1(v0: u32): | return", "the edge to b1: expected `u32`, found `bool`"),
        ("return | b1(v0: [u32]): | return", "`[u32]` is not the type of a value"),
        ("switch v90", "a switch has no default"),
        ("switch v92, b1 | b1: | return", "expected `u32`, found `bool`"),
        ("switch v90, b1 [3], b2 [3] | b1: | return | b2: | return", "case 3 occurs twice"),
        ("v0: u32 = not v0 | return", undominated),
        ("v0: u32 = not v1 | v1: u32 = not v90 | return", undominated),
        (
            "branch v92, b1, b2 | b1: | v0: u32 = lane_id | jump b2 | b2: | store $mine, v0 | return",
            undominated,
        ),
        ("jump b1(v0) | b1(v0: u32): | return", undominated),
        ("store $mine, v0 | return | b1(v0: u32): | return", undominated),
        ("return | b1: | v0: u32 = not v0 | return", "no fault"),
        ("branch v92, b1, b2 | b1: | jump b2 | b2 within b1: | return", undominated),
    ] {
        check(&with_body(lines), expected);
    }
}

#[test]
fn declarations() {
    for (line, expected) in [
        ("var $v: [u32] shared", "variable `v`: only a buffer may be a slice"),
        ("var $v: [bool] buffer(0, 0) read", "the host sees a `bool`"),
        ("struct %S { .a: [u32], .b: u32 }", "type `S`: `[u32]` is not the type of a value"),
        ("var $v: u32 push", "it is not a struct"),
        ("var $v: u32 constant true", "expected `u32`, found `bool`"),
        ("kernel @same workgroup(1, 1, 1)", "its body has parameters or a result"),
        ("kernel @meet workgroup(1, 0, 1)", "its workgroup is empty"),
        ("kernel @meet workgroup(1, 1, 1) buffers($mine)", "is not a buffer"),
        ("kernel @meet workgroup(1, 1, 1) push $in", "is not a push-constant block"),
    ] {
        check(&parse(&format!("{PRELUDE}{line}")).unwrap(), expected);
    }
}

#[test]
fn faults_that_no_text_can_hold() {
    type Damage = fn(&mut reknit_ir::BlockData);
    let cases: [(Damage, &str); 6] = [
        (|b| b.insts.push(b.insts[0]), "a value is defined twice"),
        (|b| _ = b.insts.remove(0), "it uses a value that is in no block"),
        (|b| b.insts.push(Value::from_u32(999)), "a value does not exist"),
        (|b| b.params.push(b.insts.remove(0)), "a parameter is a `Prim(LaneId)`"),
        (|b| b.insts.push(b.params.remove(0)), "it may not stand in a block"),
        (|b| b.terminator = Terminator::Jump(Block::new(9).into()), "b9 does not exist"),
    ];
    for (damage, expected) in cases {
        let mut module = with_body("v0: u32 = lane_id | store $mine, v0 | return");
        damage(&mut module.functions[Func::from_u32(3)].blocks[Block::new(0)]);
        let found = verify(&module).unwrap_err().message;
        assert!(found.ends_with(expected), "{found}");
    }
}
