//! Every small graph, and many large ones, through the structurizer and the checker.

use reknit_cfg::{
    Block, Cfg, Construct, Dominators, Exit, Graph, Listing, Regions, Test, check, structurize,
};

#[derive(Clone, Debug, Default)]
struct Edges {
    targets: Vec<Vec<usize>>,
    /// The convergent blocks, each with the header that it names.
    convergent: Vec<(usize, Option<usize>)>,
}

impl Graph for Edges {
    fn block_count(&self) -> usize {
        self.targets.len()
    }
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.targets[block.index()].iter().map(|&to| Block::new(to))
    }
    fn is_convergent(&self, block: Block) -> bool {
        self.convergent.iter().any(|each| each.0 == block.index())
    }
    fn within(&self, block: Block) -> Option<Block> {
        self.convergent.iter().find(|each| each.0 == block.index())?.1.map(Block::new)
    }
}

fn edges(targets: Vec<Vec<usize>>) -> Edges {
    Edges { targets, convergent: Vec::new() }
}

#[derive(Debug)]
struct Shape {
    nodes: usize,
    depth: usize,
    guards: usize,
}

fn checked(graph: &Edges) -> Shape {
    let cfg = Cfg::new(graph);
    let regions = Regions::new(&cfg);
    let structured = structurize(&cfg, &regions);
    let listing = Listing::new(&cfg, &structured);
    if let Err(fault) = check(&cfg, &regions, &listing) {
        panic!("{fault}\n{graph:?}\n{structured}");
    }
    let mut shape = Shape { nodes: listing.nodes().len(), depth: 0, guards: 0 };
    let mut open = Vec::new();
    for (node, data) in listing.nodes() {
        open.pop_if(|merge| *merge == node);
        if let Some(Construct::Selection { merge } | Construct::Loop { merge, .. }) = data.construct
        {
            open.push(merge);
        }
        shape.depth = shape.depth.max(open.len());
        shape.guards += usize::from(matches!(data.exit, Exit::If(Test::Label(_))));
    }
    shape
}

/// Visits every graph whose blocks are all reachable and have at most `degree` targets, once for
/// each way to number it breadth first: every such graph, up to the names of its blocks.
fn every_graph(blocks: usize, degree: u32, visit: &mut impl FnMut(&Edges)) {
    fn extend(graph: &mut Edges, seen: usize, most: (usize, u32), visit: &mut impl FnMut(&Edges)) {
        if graph.targets.len() == seen {
            return visit(graph);
        }
        for new in 0..=most.0 - seen {
            for old in (0u32..1 << seen).filter(|old| old.count_ones() + new as u32 <= most.1) {
                let targets = (0..seen).filter(|to| old >> to & 1 == 1).chain(seen..seen + new);
                graph.targets.push(targets.collect());
                extend(graph, seen + new, most, visit);
                graph.targets.pop();
            }
        }
    }
    extend(&mut Edges::default(), 1, (blocks, degree), visit);
}

/// Checks the graph as it is, and with all blocks convergent and each in turn naming each block.
fn checked_with_convergence(graph: &Edges) {
    checked(graph);
    let cfg = Cfg::new(graph);
    let (regions, dominators) = (Regions::new(&cfg), Dominators::new(&cfg));
    for id in regions.iter() {
        let header = regions.header(id);
        for &block in &dominators.preorder()[dominators.span(header)] {
            if !regions.contains(id, block) {
                let names = |b| (b == block.index()).then_some(header.index());
                let convergent = (0..graph.targets.len()).map(|b| (b, names(b))).collect();
                checked(&Edges { convergent, ..graph.clone() });
            }
        }
    }
}

#[test]
fn every_graph_of_four_blocks_and_every_two_way_graph_of_five() {
    let mut count = 0;
    for (blocks, degree) in [(4, 4), (5, 2)] {
        every_graph(blocks, degree, &mut |graph| {
            checked_with_convergence(graph);
            count += 1;
        });
    }
    assert!(count > 30_000, "{count}");
}

#[test]
#[ignore = "millions of graphs: scripts/campaign runs it, optimized"]
fn every_graph_of_five_blocks() {
    let mut count = 0;
    every_graph(5, 5, &mut |graph| {
        checked_with_convergence(graph);
        count += 1;
    });
    println!("{count} graphs");
    assert!(count > 1_000_000, "{count}");
}

fn random(rng: &mut fastrand::Rng, blocks: usize, back_edges: f64, reach: usize) -> Edges {
    let targets = (0..blocks).map(|from| {
        let last = (from + 8).min(blocks - 1);
        let mut targets: Vec<usize> = (from + 1..blocks).take(1).collect();
        if from < last {
            targets.extend((0..rng.usize(0..3)).map(|_| rng.usize(from + 1..=last)));
        }
        if rng.f64() < back_edges {
            targets.push(rng.usize(from.saturating_sub(reach)..=from));
        }
        rng.shuffle(&mut targets);
        targets.truncate(rng.usize(0..40).max(usize::from(blocks > 100) * 4));
        targets
    });
    edges(targets.collect())
}

#[test]
fn random_graphs_with_random_convergence() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..6000 {
        let (blocks, back_edges, reach) = (rng.usize(2..40), rng.f64() * 0.6, rng.usize(0..20));
        let mut graph = random(&mut rng, blocks, back_edges, reach);
        if rng.bool() {
            for targets in &mut graph.targets {
                targets.truncate(rng.usize(1..3));
            }
        }
        for _ in 0..rng.usize(0..6) {
            let block = rng.usize(0..blocks);
            graph.convergent.push((block, rng.bool().then(|| rng.usize(0..=block))));
        }
        checked(&graph);
    }
}

#[test]
fn dominators_are_the_blocks_that_cut_every_path() {
    let mut rng = fastrand::Rng::with_seed(2);
    for size in [14; 300].into_iter().chain([80; 100]) {
        let graph = random(&mut rng, size, 0.4, size);
        let cfg = Cfg::new(&graph);
        let dominators = Dominators::new(&cfg);
        for &a in cfg.order() {
            let mut cut = graph.clone();
            cut.targets[a.index()].clear();
            let cut = Cfg::new(&cut);
            for &b in cfg.order() {
                assert_eq!(dominators.dominates(a, b), a == b || !cut.is_reachable(b), "{graph:?}");
            }
            let below = cfg.order().iter().copied().filter(|&b| dominators.parent(b) == Some(a));
            assert!(dominators.children(a).eq(below), "{graph:?}");
        }
    }
}

#[test]
fn ordinary_structured_code_gains_no_guards() {
    let shapes: [&[&[usize]]; 5] = [
        // for { if a { if b { continue } x } y }
        &[&[1], &[2, 7], &[3, 5], &[6, 4], &[5], &[6], &[1], &[]],
        // while c { if a { x; break } if b { y; break } }
        &[&[1], &[2, 6], &[3, 4], &[6], &[5, 1], &[6], &[]],
        // while c { while d { if a { return } } }
        &[&[1], &[2, 5], &[3, 1], &[4, 2], &[], &[]],
        // loop { if a { for { x } break } if b { break } }
        &[&[1], &[2, 4], &[3, 5], &[2], &[5, 1], &[]],
        // match { x, y, z } w
        &[&[1, 2, 3], &[4], &[4], &[4], &[]],
    ];
    for shape in shapes {
        let graph = edges(shape.iter().map(|targets| targets.to_vec()).collect());
        assert_eq!(checked(&graph).guards, 0, "{graph:?}");
    }
}

/// Each runs on a default-sized thread stack, as all tests do.
#[test]
fn huge_graphs_stay_shallow_and_grow_linearly() {
    const N: usize = 20_000;
    let family = |targets: &dyn Fn(usize) -> Vec<usize>| {
        edges((0..N).map(targets).chain([vec![], vec![]]).collect())
    };
    let mut rng = fastrand::Rng::with_seed(3);
    let graphs = [
        ("else if", family(&|b| if b % 2 == 0 { vec![b + 1, b + 2] } else { vec![N] })),
        ("early exits", family(&|b| vec![N, b + 1 + usize::from(b + 1 == N)])),
        ("nested loops", family(&|b| if b < N / 2 { vec![b + 1] } else { vec![N - b - 1, b + 1] })),
        ("backward jumps", family(&|b| vec![b.saturating_sub(2), b + 1])),
        ("acyclic", random(&mut rng, N, 0.0, 0)),
        ("irreducible", random(&mut rng, N, 0.3, N)),
    ];
    for (name, graph) in graphs {
        let shape = checked(&graph);
        assert!(shape.depth < 70 && shape.nodes < 4 * N, "{name}: {shape:?}");
    }
}
