//! Runs a kernel's IR, before structurization, and reports what a device leaves undefined: data
//! races, indices out of range, divergent barriers and the like.
//!
//! Workgroups run one after another, and each lane up to its next convergent
//! instruction. Which lanes then run together follows from the language's rule alone, so
//! agreement with a driver is evidence about the structurizer. The module must be well formed.
//!
//! | files | job |
//! |---|---|
//! | [`decode`], [`flow`] | turn the IR into the micro-operations of [`code`] |
//! | [`workgroup`] | decides which lanes run together |
//! | [`execute`], [`operators`], [`subgroup`], [`access`] | run the micro-operations |
//! | [`images`], [`sampling`], [`tiles`] | run those on images, textures and tiles |
//! | [`machine`], [`memory`], [`lane`], [`registers`] | hold the state |
//! | [`records`], [`races`], [`order`], [`clock`] | find data races |
//! | [`independence`], [`subscripts`] | find iterations of `par` loops that depend on each other |
//! | [`batches`], [`snapshot`], [`briefs`], [`table`] | make a run quick, and its records of accesses small |

mod access;
mod batches;
mod briefs;
mod clock;
mod code;
mod decode;
mod execute;
mod fault;
mod flow;
mod images;
mod independence;
mod lane;
mod machine;
mod memory;
mod operators;
mod order;
mod races;
mod records;
mod registers;
mod sampling;
mod snapshot;
mod subgroup;
mod subscripts;
mod table;
#[cfg(test)]
mod tests;
mod tiles;
mod workgroup;

use reknit_ir::host::{Dispatch, Groups};
use reknit_ir::{Kernel, Module, Span};

pub use fault::Fault;
use machine::Pace;
use snapshot::Snapshot;

/// The choices that a device would make, and how long the interpreter may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The lanes in a subgroup: a power of two from 1 to 128.
    pub subgroup_size: u32,
    /// How many steps the lanes of one workgroup may take in all. A step is about one operation
    /// on a scalar.
    pub step_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { subgroup_size: 32, step_limit: 250_000_000 }
    }
}

/// Runs one dispatch of a kernel, and updates its buffers in place.
///
/// A kernel whose `par` loops have not been lowered is run once by one lane, which is what those
/// loops mean. Iterations that are not independent are then a fault.
///
/// # Errors
/// The first fault of the kernel, or inputs that do not fit it. The buffers then hold what had
/// been written until then.
pub fn interpret(
    module: &Module,
    kernel: &Kernel,
    dispatch: &mut Dispatch,
    settings: &Settings,
) -> Result<(), Fault> {
    interpret_printing(module, kernel, dispatch, settings, &mut |_| {})
}

/// Runs a kernel as it is compiled, as [`interpret_printing`] does. If it has `par` loops, one lane first runs
/// them as they are written, in the `sequential` module. That finds iterations which are not independent.
pub fn interpret_both_ways(
    module: &Module,
    sequential: Option<&Module>,
    kernel: &Kernel,
    dispatch: &mut Dispatch,
    settings: &Settings,
    printer: &mut dyn FnMut(&str),
) -> Result<(), Fault> {
    if let Some(sequential) = sequential
        && kernel.groups != Groups::Given
    {
        let before = Snapshot::new(module, kernel, dispatch)?;
        // If the loops are known to be independent, one lane is needed only to give a fault in the source's terms.
        if subscripts::are_plainly_independent(sequential, kernel)
            && !decode::prints(module, kernel)
        {
            if interpret(module, kernel, dispatch, settings).is_ok() {
                return Ok(());
            }
            before.restore(dispatch);
        }
        // This run is undone, and prints nothing. If it fails, it is repeated to show what is printed before the fault.
        let outcome = interpret(sequential, kernel, dispatch, settings);
        before.restore(dispatch);
        if outcome.is_err() {
            return interpret_printing(sequential, kernel, dispatch, settings, printer);
        }
    }
    interpret_printing(module, kernel, dispatch, settings, printer)
}

/// The same as [`interpret`], and gives `printer` each line that the kernel prints.
pub fn interpret_printing(
    module: &Module,
    kernel: &Kernel,
    dispatch: &mut Dispatch,
    settings: &Settings,
    printer: &mut dyn FnMut(&str),
) -> Result<(), Fault> {
    let size = settings.subgroup_size;
    if !size.is_power_of_two() || size > 128 {
        let message = format!("the subgroup size must be a power of two from 1 to 128, not {size}");
        return Err(Fault::new(message, Span::default()));
    }
    let mut kernel = kernel.clone();
    let mut groups = dispatch.groups;
    let reached = module.call_order([kernel.function]);
    if reached.iter().any(|&func| module.functions[func].has_par()) {
        // One lane runs all the iterations.
        kernel.workgroup = [1; 3];
        kernel.overridden = None;
        groups = [1; 3];
    }
    // The overrides may set the size of the workgroup, and the lengths of shared arrays.
    let sizes = module.interface(&kernel).sizes(&dispatch.overrides);
    let sizes = sizes.map_err(|error| Fault::new(error.to_string(), Span::default()))?;
    kernel.workgroup = sizes.workgroup;
    let module = &*module.specialized(&dispatch.overrides);

    let mut run = |dispatch: &mut Dispatch, pace| {
        let mut memory = memory::Memory::new(module, &kernel, dispatch)?;
        let program = decode::decode(module, &kernel, &mut memory)?;
        workgroup::run_all(&program, memory, kernel.workgroup, groups, settings, pace, printer)
    };
    // One lane has none to keep step with, and the lines that lanes in step print would mix.
    if kernel.workgroup == [1; 3] || decode::prints(module, &kernel) {
        return run(dispatch, Pace::Alone);
    }
    let before = Snapshot::new(module, &kernel, dispatch)?;
    let Err(fault) = run(dispatch, Pace::InStep) else { return Ok(()) };
    // Which of several faults comes first should not depend on how batches form. So the one to report is
    // that which the lanes meet one after another. Should they just get by, as at the step limit, the first stands.
    before.restore(dispatch);
    run(dispatch, Pace::Alone).and(Err(fault))
}
