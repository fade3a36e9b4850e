//! The text form reads back what it prints, and refuses anything else with the line.

use reknit_ir::{Block, Func, parse, verify};

const EVERYTHING: &str = include_str!("everything.ir");

#[test]
fn every_form_survives_a_round_trip() {
    let module = parse(EVERYTHING).unwrap();
    verify(&module).unwrap();
    assert_eq!(module.to_string(), EVERYTHING);

    let names: Vec<&str> = module.functions.values().map(|function| &*function.name).collect();
    assert_eq!(names, ["main", "sum", "idle", "sum"]);
    assert_eq!(module.interface(&module.kernels[0]).values[1].name, "two words");
    let blocks = &module.functions[Func::from_u32(0)].blocks;
    assert_eq!(blocks[Block::new(1)].within, Some(Block::new(2)));
    assert!(blocks[Block::new(2)].uniform_loop && blocks[Block::new(2)].uniform_branch);
}

#[test]
fn overrides_and_messages_survive_a_round_trip() {
    let text = r#"override o0: u32 = id 0 $N 4u32
override o1: u32 = 1u32
override o2: u32 = add o0, o1
var $tile: [[f32]] shared(o0, o2)
kernel @k workgroup(4, 1, 1) overridden(o0, o1, o1)

fn @k {
b0:
    v0: u32 = override o2
    v1: f32 = load $tile[0u32, 0u32]
    v2: f32 = precise add, v1, v1
    print failure $"\00 of \00", v2, v0
    return
}
"#;
    let module = parse(text).unwrap();
    verify(&module).unwrap();
    assert_eq!(module.to_string(), text);
    let unquoted = text.replace(r#""\00 of \00""#, r"\00\20of\20\00");
    assert_eq!(parse(&unquoted).unwrap().to_string(), text);
    for (right, wrong) in [("add o0, o1", "lt o0, o1"), ("(o0, o2)", "(o0)"), (", v2, v0", ", v2")]
    {
        assert!(verify(&parse(&text.replace(right, wrong)).unwrap()).is_err(), "{wrong}");
    }
}

#[test]
fn values_are_renumbered_and_slots_are_shown() {
    let text = "fn @f { // a comment\r\n\n b0:\nv9:u32=get slot3\nset slot3,v9\nreturn\n}";
    let printed = "\nfn @f {\nb0:\n    v0: u32 = get slot3\n    set slot3, v0\n    return\n}\n";
    assert_eq!(parse(text).unwrap().to_string(), printed);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let deep = format!("var $a: {}u32{} local", "[".repeat(100_000), "; 1]".repeat(100_000));
    for (text, error) in [
        ("\n\n#", "line 3: unexpected character"),
        ("var $a: %P local", "line 1: expected a type, found `%P`"),
        ("var $a: [u32; 0] local", "line 1: the type is empty"),
        (&deep, "line 1: the type nests too deeply"),
        ("var $a: u32 local\nvar $a: u32 local", "line 2: the variable is declared twice"),
        ("var $a: u32 constant -1u32", "line 1: expected a type, found `-1u32`"),
        ("var $a: u32 constant vec2<u32>{1u32}", "line 1: expected `,`, found `}`"),
        (
            "var $a: u32 constant [u32; 1]{true}",
            "line 1: a member of the constant has the wrong type",
        ),
        ("kernel @k workgroup(1, 1, 1)", "line 1: expected a defined function, found `@k`"),
        ("fn @f {\nb1:", "line 2: expected `b0`, found `b1`"),
        ("fn @f {\nb0:\nfly\n", "line 3: `fly` is no instruction"),
        ("fn @f {\nb0:\njump b1\n}", "line 4: b1 is never defined"),
        ("fn @f {\nb0:\nreturn v7\n}", "line 4: v7 is never defined"),
        ("fn @f {\nb0(v1: u32, v1: u32):", "line 2: v1 is defined twice"),
        ("fn @f {\nb0:\nreturn", "line 3: expected `b1`, found the end of the text"),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), error);
    }
}

/// Whatever a damaged text parses to can be verified, and prints as a text that reads back.
#[test]
fn damaged_texts_never_panic() {
    let pieces: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n', '(', '[', '{']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let (mut refused, mut invalid, mut valid) = (0, 0, 0);
    for _ in 0..2000 {
        let mut damaged = pieces.clone();
        let at = random.usize(..pieces.len());
        let alike = pieces.iter().filter(|piece| piece.chars().last() == pieces[at].chars().last());
        damaged[at] = match random.u8(..8) {
            0 => "",
            1 => pieces[random.usize(..pieces.len())],
            _ => random.choice(alike.collect::<Vec<_>>()).unwrap(),
        };
        let Ok(module) = parse(&damaged.concat()) else {
            refused += 1;
            continue;
        };
        *if verify(&module).is_ok() { &mut valid } else { &mut invalid } += 1;
        let text = module.to_string();
        assert_eq!(parse(&text).unwrap().to_string(), text);
    }
    assert!(refused > 50 && invalid > 50 && valid > 50, "{refused} {invalid} {valid}");
}
