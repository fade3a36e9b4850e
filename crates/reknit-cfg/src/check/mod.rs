//! Checks the structurizer's result. It reads only the graph, the regions and the finished
//! listing, and shares no code with the structurizer.
//!
//! [`nesting`] checks SPIR-V's rules, and [`paths`] that lanes still follow the graph's edges.
//! Between the two, this file checks where each block stands.

mod nesting;
mod paths;
#[cfg(test)]
mod tests;

use std::fmt;

use crate::{Block, Cfg, Listing, Node, Regions};

/// A way in which a listing is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The node breaks this rule of SPIR-V's on nesting.
    Nesting(Node, &'static str),
    /// In the node, a lane does not follow the graph, in this way.
    Path(Node, &'static str),
    /// The block runs in several places, or is reachable and runs in none.
    Count(Block),
    /// The block is convergent, and the loops around it are not its regions.
    Region(Block),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nesting(node, what) | Self::Path(node, what) => write!(f, "at {node}, {what}"),
            Self::Count(block) => write!(f, "{block} does not run exactly once"),
            Self::Region(block) => write!(f, "{block} is convergent, and not in its own region"),
        }
    }
}

impl std::error::Error for Fault {}

/// Confirms that the listing keeps every path of the graph, that it nests as SPIR-V demands, and
/// that each convergent block stands once, in exactly the loops of its regions.
pub fn check(cfg: &Cfg, regions: &Regions, listing: &Listing) -> Result<(), Fault> {
    let constructs = nesting::check(listing)?;
    let mut runs = vec![0; cfg.block_count()];
    for (node, _) in listing.nodes() {
        for &block in listing.blocks(node) {
            runs[block.index()] += 1;
            let region_headers = regions.around(block).map(|id| regions.header(id));
            if cfg.is_convergent(block) && !constructs.loops_around(node).eq(region_headers) {
                return Err(Fault::Region(block));
            }
        }
    }
    for (index, &count) in runs.iter().enumerate() {
        let block = Block::new(index);
        let expected = if cfg.is_reachable(block) { 1 } else { 0 };
        if count != expected {
            return Err(Fault::Count(block));
        }
    }
    paths::check(cfg, regions, listing)
}
