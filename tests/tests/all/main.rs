//! The tests of the whole of reknit, in one program so that it is linked once.

/// For each function that takes a `Runner`, one test in the interpreter and one on the device.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod interpreted {
            $(#[test]
            fn $test() {
                super::$test(reknit_tests::Runner::Interpreter(32));
            })+
        }

        mod on_device {
            $(#[test]
            fn $test() {
                super::$test(reknit_tests::Runner::Device);
            })+
        }
    };
}

mod arithmetic;
mod barriers;
mod consumers;
mod diagnostics;
mod differential;
mod docs;
mod drivers;
mod editor;
mod emitted;
mod faults;
mod foreign;
mod formatter;
mod gpu_data;
mod images;
mod in_step;
mod large;
mod layout;
mod library;
mod memory_order;
mod optimizer;
mod par;
mod properties;
mod released;
mod rustc;
mod subgroups;
mod suite;
mod workarounds;
