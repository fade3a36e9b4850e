use reknit_ir::host::Scalar::*;

use super::*;

#[test]
fn every_scalar_type_reads_and_prints() {
    for (scalar, value, shown) in [
        (I32, "-2147483648,+7,1e3", "-2147483648, 7, 1000"),
        (U32, "0xFFFF_FFFF,0b101,2.0", "4294967295, 5, 2"),
        (I64, "-9223372036854775808", "-9223372036854775808"),
        (U64, "18446744073709551615", "18446744073709551615"),
        (F16, "0.5,65504", "0.5, 65504.0"),
        (F32, "1,-0,.1,-inf,NaN", "1.0, -0.0, 0.1, -inf, NaN"),
        (F32, "1.00000005960464477539062500001", "1.0000001"),
        (F64, "[0.1, 1e300]", "0.1, 1e300"),
        (F32, "iota:3", "0.0, 1.0, 2.0"),
        (U32, "zeros:0", "zeros:0"),
    ] {
        assert_eq!(echo(numbers(scalar), value), format!("x = {shown}"));
    }
}

#[test]
fn a_bad_value_is_named() {
    for (scalar, value, message) in [
        (U32, "1,-1", "at x[1], `-1` is outside `u32`, which is 0 to 4294967295"),
        (I32, "2147483648", "is outside `i32`"),
        (I32, "1.5", "`1.5` is not an exact `i32`"),
        (U64, "9007199254740993.0", "is not an exact `u64`"),
        (F32, "1e39", "too large for `f32`"),
        (F16, "iota:70000", "65520 is too large for `f16`"),
        (F32, "1,2x", "`2x` is not a number"),
        (F32, "1,,2", "a number is missing"),
        (F32, "data.npy", "zeros:N, iota:N or @FILE"),
        (F32, "", "zeros:N, iota:N or @FILE"),
        (F32, "zeros:-1", "`-1` is not a number of elements"),
        (F32, "zeros:9999999999999", "smaller than 4 GiB"),
        (F32, "@missing.txt", "`x`: missing.txt: "),
    ] {
        says(echo(numbers(scalar), value), message);
    }
    says(echo(particles(), "1,2,3"), "an element has 4 numbers, but found 3");
    says(echo(particles(), "iota:1,2"), "not a number of elements");
    says(echo(particles(), "1,2,3,4,5,6,z,8"), "at x[1].at.y, `z`");
    says(echo(Layout::Vector(F32, 3), "1,2"), "expected 3 numbers, found 2");
    says(echo(Layout::Scalar(U32), "zeros:2"), "must be 1, but is 2");
}

#[test]
fn padding_is_inserted() {
    let dispatch = given(&kernel(particles()), &["x=iota:2"]).unwrap();
    let words: Vec<_> =
        dispatch.buffers[0].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let f = f32::to_bits;
    let first = [0, 0, 0, 0, f(1.0), f(2.0), f(3.0), 0];
    assert_eq!(words, [first, [4, 0, 0, 0, f(5.0), f(6.0), f(7.0), 0]].concat());
}

#[test]
fn each_parameter_is_given_once() {
    let mut interface = kernel(numbers(U32));
    interface.values =
        vec![field("n", 0, Layout::Scalar(I32)), field("v", 8, Layout::Vector(U32, 2))];
    interface.push_size = 16;
    let push = given(&interface, &["v=1,2", "x=0", "n=-1"]).unwrap().push;
    assert_eq!(push, [255, 255, 255, 255, 0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0]);

    let error = |arguments| given(&interface, arguments).unwrap_err();
    says(error(&["n=1"]), "`k` needs `x`, `v`, as in `x=zeros:N`");
    says(error(&["m=1"]), "`k` has no parameter `m`; it has `x`, `n`, `v`");
    says(error(&["n=1", "n=1"]), "`n` is given twice");
    says(error(&["n"]), "`n` is not NAME=VALUE");
}

#[test]
fn json_stays_valid() {
    let mut interface = kernel(numbers(F32));
    let dispatch = given(&interface, &["x=1e20,nan,inf,-inf"]).unwrap();
    interface.buffers[0].name = "\"é".into();
    let json = r#"{"\"é": [1e20, "NaN", "Infinity", "-Infinity"]}"#;
    assert_eq!(to_json(&interface, &dispatch).trim_end(), json);
}

#[test]
fn groups_have_one_to_three_counts() {
    assert_eq!(["2", "2,3,4"].map(parse_groups), [Ok([2, 1, 1]), Ok([2, 3, 4])]);
    assert!(["", "-1", "1,2,3,4", "2x2"].map(parse_groups).iter().all(Result::is_err));
}
