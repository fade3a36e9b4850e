//! Moves the bits of a scalar to and from its little-endian bytes.
//!
//! A copy of a known size is one instruction, and any other is a call. So the usual four bytes have a case of their own.

#[inline]
pub fn read(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

#[inline]
pub fn write(bytes: &mut [u8], bits: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(bits as u32).to_le_bytes()),
        len => bytes.copy_from_slice(&bits.to_le_bytes()[..len]),
    }
}
