//! Dominators, loops, convergence regions and a structurizer for any control-flow graph.
