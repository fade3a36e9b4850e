//! The functions that a module needs because WGSL lacks them, or defines less than the language does.
//!
//! Each is written once for all sizes of vector. In its text, `$F`, `$U`, `$I` and `$B` stand for as many
//! `f32`s, `u32`s, `i32`s and `bool`s as its first argument has, and `$T` for that argument's type.

/// A function of WGSL.
pub struct Support {
    pub name: &'static str,
    /// What follows its name.
    pub text: &'static str,
}

/// A browser may take all floats to be finite, so this looks at the bits. Those of a negative number lie
/// above those of the NaNs, and both give 0.
pub const TO_U32: Support = Support {
    name: "to_u32",
    text: "(x: $F) -> $U {
    let bits = bitcast<$U>(x);
    let converted = $U(select($F(), x, (bits < $U(0x4f800000u))));
    return select(converted, $U(0xffffffffu), (bits - 0x4f800000u <= $U(0x30000000u)));
}",
};

pub const TO_I32: Support = Support {
    name: "to_i32",
    text: "(x: $F) -> $I {
    let size = bitcast<$U>(x) & $U(0x7fffffffu);
    let converted = $I(select($F(), x, (size < $U(0x4f000000u))));
    let end = select($I(2147483647), $I(-2147483648), (bitcast<$I>(x) < $I()));
    return select(converted, end, (size - 0x4f000000u <= $U(0x30800000u)));
}",
};

pub const IS_NAN: Support = Support {
    name: "is_nan",
    text: "(x: $F) -> $B {
    return (bitcast<$U>(x) & $U(0x7fffffffu)) > $U(0x7f800000u);
}",
};

/// WGSL refuses an infinity or a NaN that it can work out, and it works out no call of a function.
pub const FROM_BITS: Support = Support {
    name: "from_bits",
    text: "(bits: $U) -> $F {
    return bitcast<$F>(bits);
}",
};

pub const ROTATE_LEFT: Support = Support {
    name: "rotate_left",
    text: "(x: $T, amount: $T) -> $T {
    return $T(($U(x) << $U(amount)) | ($U(x) >> ($U() - $U(amount))));
}",
};

pub const ROTATE_RIGHT: Support = Support {
    name: "rotate_right",
    text: "(x: $T, amount: $T) -> $T {
    return $T(($U(x) >> $U(amount)) | ($U(x) << ($U() - $U(amount))));
}",
};

/// Long multiplication with two digits, after Warren, "Hacker's Delight", section 8-2.
pub const MUL_HIGH: Support = Support {
    name: "mul_high",
    text: "(a: $T, b: $T) -> $T {
    let half = $U(16);
    let low = $T(0xffff);
    let first = (a >> half) * (b & low) + $T($U((a & low) * (b & low)) >> half);
    let second = (a & low) * (b >> half) + (first & low);
    return (a >> half) * (b >> half) + (first >> half) + (second >> half);
}",
};

/// WGSL's own function for this is an extension of the language.
pub const DOT4: Support = Support {
    name: "dot4",
    text: "(a: $T, b: $T) -> $T {
    let up = vec4<u32>(24, 16, 8, 0);
    return dot((vec4(a) << up) >> vec4(24u), (vec4(b) << up) >> vec4(24u));
}",
};

/// Gives all lanes the first one's value, in a way that WGSL knows to be uniform.
pub const SHARE: Support = Support {
    name: "share",
    text: "(value: u32, local_index: u32) -> u32 {
    if local_index == 0u {
        agreed = value;
    }
    return workgroupUniformLoad(&agreed);
}

var<workgroup> agreed: u32;",
};

/// The bytes that [`SHARE`]'s variable counts for.
pub const SHARE_BYTES: u64 = 16;
