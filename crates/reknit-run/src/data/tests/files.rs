use reknit_ir::host::Scalar::*;

use super::*;

fn echo_file(layout: Layout, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    echo(layout, &format!("@{}", path.display()))
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn text_reads_as_people_save_it() {
    let units = || "\u{FEFF}1\t2.5\r\n3\t4\r\n".encode_utf16();
    let little: Vec<_> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = units().flat_map(u16::to_be_bytes).collect();
    for file in [
        &b"1,2.5,3,4"[..],
        b"\xEF\xBB\xBF1, 2.5,\r\n\r\n3, 4,\r\n",
        b"sep=;\rL\xE4nge;Sample 2\r1;2.5\r;\r3;4",
        b"# made by savetxt\n1.0e+00 2.5e+00\n3\xC2\xA04 # last\n",
        b"\"a\",\"b\"\n\"1\",\"2.5\"\n\"3\",\"4\"\n",
        b"[[1, 2.5], [3, 4]]",
        b"#\n#first\n## Title\nx y\n1 2.5 #note\n3 4\n",
        b"{\"x\": [1,2.5,\n3,4], \"y\": [7]}",
        b"{\"other\": [[1, 2.5], [3, 4]]}",
        &little,
        &big,
    ] {
        assert_eq!(echo_file(numbers(F32), "a é.txt", file), "x = 1.0, 2.5, 3.0, 4.0");
    }
}

#[test]
fn doubtful_text_is_refused() {
    for (file, message) in [
        ("1\n2,5\n", "line 2: `2,5` could be one number with a decimal comma"),
        ("a;b\n1.000,5;2\n", "line 2: `1.000,5` could be"),
        ("a,b\n\"1,5\",\"2\"\n", "line 2: `1,5` could be"),
        (
            "x,y,z\n1.5,-2,3\n1,2,\"1,000\"\n",
            "line 3: `1,000` could be one number with a decimal or",
        ),
        ("1.5;2\n3;1,234,567\n", "line 2: `1,234,567` could be one number with thousands commas"),
        ("5\n1,234.5\n", "line 2: `1,234.5` could be"),
        ("a;b\n1;2\n1 234;5\n", "line 3: `1 234` could be one number with spaces"),
        ("a;b\n1;2\n1 23;5\n", "line 3: there are 2 headings, but this row has 3"),
        ("\"\",\"x\"\n\"1\",0.5\n\"2\",1.5\n", "may be row numbers or names"),
        ("\"x\"\n\"1\" 0.5\n\"2\" 1.5\n", "line 2: there is 1 heading, but this row has 2"),
        ("\"x\" \"y\"\n\"1\" 0.5 7\n", "line 2: there is 1 heading, but this row has 3"),
        ("\tx\n0\t0.5\n1\t1.5\n", "line 2: there is 1 heading, but this row has 2; remove any row"),
        ("x\n3.5\n1 200.5\n", "line 3: `1 200.5` could be one number with spaces"),
        ("unit price\n1 200.5\n2 300.5\n", "line 2: `1 200.5` could be one number"),
        ("1 200.5\n3.5\n", "line 1: `1 200.5` could be one number"),
        ("1 200.5,2\n", "line 1: `1 200.5` could be one number"),
        ("1\u{A0}200.5\n", "line 1: `1\u{A0}200.5` could be one number with spaces"),
        ("x\n-1\u{202F}200\u{202F}000\n", "line 2: `-1\u{202F}200\u{202F}000` could be one number"),
        ("1.5\n#NV\n2.5\n", "line 2: `#NV` is not a number; a comment begins with `# `"),
        ("#WERT!\n2.5\n", "line 1: `#WERT!` is not a number"),
        ("x;y\n1;#ЗНАЧ!\n", "line 2: `#ЗНАЧ!` is not a number"),
        ("x\n1.5\n#####\n", "line 3: `#####` is not a number"),
        ("$1.50\n2.5\n", "line 1: `$1.50` is not a number"),
        ("US$1.50\n2.5\n", "line 1: `US$1.50` is not a number"),
        ("<0.1\n2.5\n", "line 1: `<0.1` is not a number"),
        ("a\n1\n\"\"\n2\n", "line 3: a number is missing"),
        ("n/a\n2\n", "line 1: `n/a` is not a number"),
        ("#DIV/0!\n2\n", "line 1: `#DIV/0!` is not a number"),
        ("Report\n\nx,y\n1,2\n", "line 3: `x` is not a number; one row of headings"),
        ("1,5 2,5", "decimal comma"),
        (",a\n0,1.5\n", "may be row numbers"),
        ("1x\n2\n", "line 1: `1x` is not a number"),
        ("a\n1\nb\n", "line 3: `b` is not a number"),
        ("1.0,2,3\r\n4,,6\r\n", "line 2: a number is missing"),
        ("1.5,2\n#N/A,7\n", "line 2: `#N/A` is not a number"),
        ("1.5\n(3)\n", "line 2: (3) could be a negative number"),
        ("x,y\n1.5,\n2.5,3\n", "line 2: a number is missing in the last column"),
        ("\0\0\0\0", "extension .bin"),
    ] {
        says(echo_file(numbers(F32), "a.csv", file), message);
    }
    says(echo_file(numbers(U32), "a.csv", "2,000\n3,500"), "line 1: `2,000` could be");
    let vectors = slice(Layout::Vector(F32, 3), 16);
    says(
        echo_file(vectors, "a.csv", "x,y\n1,2\n3,4\n5,6"),
        "a row has 2 numbers, but an element has 3",
    );
    says(echo_file(particles(), "a.csv", "at,,,ID\n1,2,3,4"), "order them id, at");
    assert_eq!(echo_file(numbers(U32), "a.csv", "100,200\n300,400"), "x = 100, 200, 300, 400");
    assert_eq!(echo_file(numbers(I32), "a.csv", "\"a,b\",c (m, s)\n−1,2"), "x = -1, 2");
    assert_eq!(echo_file(numbers(U32), "a.csv", "1,5\n2,5"), "x = 1, 5, 2, 5");
    assert_eq!(echo_file(numbers(F32), "a.csv", "a,b\n1,5"), "x = 1.0, 5.0");
    assert_eq!(echo_file(slice(Layout::Vector(F32, 2), 8), "a.csv", "1,5"), "x = 1.0, 5.0");
}

#[test]
fn spaces_that_cannot_be_thousands_separate_numbers() {
    assert_eq!(echo_file(numbers(U32), "a", "1 200\n3 400"), "x = 1, 200, 3, 400");
    assert_eq!(echo_file(numbers(U32), "a", "a b\n1 200\n3 40"), "x = 1, 200, 3, 40");
    let pairs = || slice(Layout::Vector(U32, 2), 8);
    assert_eq!(echo_file(pairs(), "a", "place\n1 200\n3 400"), "x = 1, 200, 3, 400");
    says(echo_file(pairs(), "a", "y x\n1 2\n"), "order them x, y");
}

#[test]
fn what_run_prints_as_json_reads_back() {
    for (layout, value) in [
        (numbers(F32), "0.1,nan,inf,-inf,-0.0"),
        (numbers(U64), "18446744073709551615,1"),
        (numbers(F32), "zeros:0"),
        (particles(), "iota:2"),
    ] {
        let interface = kernel(layout.clone());
        let printed = to_json(&interface, &given(&interface, &[&format!("x={value}")]).unwrap());
        assert_eq!(echo_file(layout.clone(), "a.json", printed), echo(layout, value));
    }
    for (file, message) in [
        (r#"{"a": [1], "b": [2]}"#, "no member `x`; it has `a`, `b`"),
        (r#"{"x": [1, null]}"#, "at x[1], `null` is not a number"),
        (r#"{"x": ["1,5"]}"#, "`1,5` is not a number"),
        (r#"{"x": [{"a": 1}]}"#, "holds an object"),
        (r#"{"x": [1, 2"#, "this is not JSON: EOF while parsing a list at line 1"),
    ] {
        says(echo_file(numbers(F32), "a.json", file), message);
    }
}

#[test]
fn npy_fields_are_matched_by_name() {
    let words = |words: [u32; 4]| words.map(u32::to_le_bytes).concat();
    let [one, two, three] = [1f32, 2.0, 3.0].map(f32::to_bits);
    let read =
        |layout, descr, data: &[u8]| echo_file(layout, "a.npy", npy(descr, "False", "(1L,)", data));
    let (at_first, expected) = (words([one, two, three, 7]), "x = 7, 1.0, 2.0, 3.0");
    assert_eq!(read(particles(), "[('at', '<f4', (3L,)), (u'id', '<u4')]", &at_first), expected);
    let nested = "[('at', [('z', '<f4'), ('x', '<f4'), ('y', '<f4')]), ('id', '<u4')]";
    assert_eq!(read(particles(), nested, &words([three, one, two, 7])), expected);
    for (descr, message) in [
        (
            "[('at', '<f4', (3,)), ('key', '<u4')]",
            "fields `at`, `key`, but the kernel takes `id`, `at`",
        ),
        ("[('at', '<f4', (2,)), ('id', '<u4'), ('more', '<f4')]", "fields `at`, `id`, `more`, but"),
        (
            "[('at', '<f4', (2,)), ('id', '<u4', (2,))]",
            "`id` has 2 numbers, but the kernel takes 1",
        ),
        (r#"[('at', '<f4', (3,)), ('it\'s "', '<u4')]"#, "the array has the fields `at`, `it"),
    ] {
        says(read(particles(), descr, &at_first), message);
    }
    // Where the parameter has no names, the fields are columns.
    assert_eq!(
        read(numbers(U32), "[('b', '<u4', (3,)), ('a', '<u4')]", &words([1, 2, 3, 4])),
        "x = 1, 2, 3, 4"
    );
}

#[test]
fn npy_reads_in_any_order() {
    let data: Vec<_> = (0..6u32).flat_map(u32::to_be_bytes).collect();
    let read = |layout, fortran| echo_file(layout, "a.npy", npy("'>u4'", fortran, "(2, 3)", &data));
    assert_eq!(read(numbers(U32), "False"), "x = 0, 1, 2, 3, 4, 5");
    assert_eq!(read(slice(Layout::Vector(U32, 3), 16), "True"), "x = 0, 2, 4, 1, 3, 5");
    says(read(slice(Layout::Vector(U32, 2), 8), "False"), "a row has 3 numbers");
}

/// The headers are those that NumPy 2.4 writes.
#[test]
fn npy_headers_are_numpy_s() {
    let named = vec![field("α", 0, Layout::Scalar(U32)), field("b", 4, Layout::Scalar(F32))];
    let (first, third) = (&b"\x93NUMPY\x01\x00v\x00"[..], &b"\x93NUMPY\x03\x00t\x00\x00\x00"[..]);
    for (layout, start, descr, shape) in [
        (particles(), first, "[('id', '<u4'), ('at', '<f4', (3,))]", "(0,)"),
        (slice(Layout::Vector(F16, 3), 8), first, "'<f2'", "(0, 3)"),
        (slice(Layout::structure("S", named, 8), 8), third, "[('α', '<u4'), ('b', '<f4')]", "(0,)"),
    ] {
        let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
        let mut theirs = [start, text.as_bytes()].concat();
        theirs.resize(127, b' ');
        theirs.push(b'\n');
        let interface = kernel(layout.clone());
        let dispatch = given(&interface, &["x=zeros:0"]).unwrap();
        assert_eq!(export(&interface, &dispatch, "x", Format::Npy).unwrap(), theirs);
        assert_eq!(echo_file(layout.clone(), "a.npy", theirs), echo(layout, "zeros:0"));
    }
    let padded = "[('id', '>u4'), ('', '|V4'), ('at', '<f4', (3,)), ('', '|V4')]";
    let record = b"\0\0\0\x01....\0\0\0@\0\0@@\0\0\x80@....";
    let file = npy(padded, "False", "(1,)", record);
    assert_eq!(echo_file(particles(), "a.npy", file), echo(particles(), "1,2,3,4"));
    let deep = "[('a', ".repeat(5000);
    for (descr, bytes, message) in [
        ("'<M8[ns]'", 8, "the dtype is '<M8'"),
        ("'<U3'", 12, "the dtype is '<U3'"),
        ("'|O'", 5, "Python objects"),
        ("[('a', '<f4', (4611686018427387905,))]", 4, "do not fit the shape"),
        ("'|f4'", 4, "is damaged"),
        ("'<f4', 'descr': '<f4'", 4, "is damaged"),
        (&deep, 4, "is damaged"),
    ] {
        says(
            echo_file(numbers(F32), "a.npy", npy(descr, "False", "()", &[0; 12][..bytes])),
            message,
        );
    }
}

#[test]
fn a_wrong_binary_file_is_named() {
    let doubles = npy("'<f8'", "False", "(4,)", &[0; 32]);
    let message =
        "the dtype is float64, but the kernel takes `f32`; save `array.astype(numpy.float32)`";
    says(echo_file(numbers(F32), "a.npy", &doubles), message);
    says(echo_file(particles(), "a.npy", &doubles), "an array of dtype [('id', '<u4')");
    says(echo_file(numbers(F64), "a.npy", &doubles[..doubles.len() - 1]), "do not fit the shape");
    says(echo_file(numbers(F64), "a.npy", &doubles[..20]), "header is damaged");
    // A parser that backtracks would take hours over the last two.
    let (sets, hidden) = ("{".repeat(15), "('))', ".repeat(50));
    for shape in [
        "(4294967296, 4294967296)",
        &"(".repeat(50_000),
        &format!("(1,), {sets}"),
        &format!("(1,), 'a': {hidden}"),
    ] {
        says(echo_file(numbers(F64), "a.npy", npy("'<f8'", "False", shape, &[])), "is damaged");
    }
    says(echo_file(numbers(F64), "a.npy", "1 2 3"), "not a .npy file");
    says(echo_file(particles(), "a.bin", [0; 16]), "not whole elements of 32 bytes");
    says(echo_file(Layout::Scalar(U32), "a.bin", [0; 8]), "expected 4 bytes, found 8");
}

#[test]
fn every_format_reads_back() {
    let vectors = slice(Layout::Vector(F16, 3), 8);
    for layout in [numbers(I64), numbers(F32), vectors, particles()] {
        for value in ["iota:3", "zeros:0"] {
            let interface = kernel(layout.clone());
            let dispatch = given(&interface, &[&format!("x={value}")]).unwrap();
            for name in ["a.npy", "a.BIN", "a.json", "a.csv", "a"] {
                let file = export(&interface, &dispatch, "x", Format::of(name.as_ref())).unwrap();
                assert_eq!(echo_file(layout.clone(), name, file), echo(layout.clone(), value));
            }
        }
    }
}
