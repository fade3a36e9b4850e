//! A program that names all of the API of `reknit` and `reknit-cfg`.

use std::convert::Infallible;

use reknit::host::{
    Binding, Buffer, BufferKind, Field, Groups, Interface, Layout, Override, Scalar, SizeError, Sizes,
};
use reknit::{
    Compiled, Diagnostics, Error, Format, Loader, Location, Message, Options, Severity, Structurized,
    Target,
};
use reknit_cfg::{
    Assignment, Block, Cfg, Construct, Dominators, End, Exit, Fault, Graph, Jump, Listing, Loop,
    LoopKind, Loops, MAX_LOOP_DEPTH, Node, NodeData, Operand, Parameter, Phi, Regions, Repair,
    Sequence, Statement, Structured, Test,
};

struct Library;

impl Loader for Library {
    fn load(&mut self, name: &str) -> std::io::Result<Vec<u8>> {
        assert_eq!(name, "library:point.rk");
        Ok("struct Point { at: vec2<f32>, tags: [u32; 2] } const N: u32 = 1;".into())
    }

    fn resolve(&mut self, _importer: &str, path: &str) -> String {
        format!("library:{path}")
    }
}

#[test]
fn compiles_and_reads_the_interface() {
    let source = r#"import "point.rk"; override SIZE: u32 = 4;
        #[workgroup(SIZE)] kernel k(points: &mut [Point], by: f32) { points[N].at *= by; }
        kernel other() {}"#;
    let mut options = Options::default();
    options.target = Target::Vulkan1_2;
    options.entry = Some("k".to_owned());
    options.defines = vec![("N".to_owned(), "2".to_owned())];
    (options.optimize, options.remarks, options.maximal_reconvergence) = (false, false, true);
    (options.warnings_are_errors, options.bounds_checks, options.debug) = (true, true, true);
    assert!(Target::Vulkan1_1 < Target::Vulkan1_3 && Target::Vulkan1_3 < Target::Vulkan1_4);
    let compiled: Compiled = reknit::compile_with("k.rk", source, &options, &mut Library).unwrap();
    assert!(compiled.to_rust().contains("pub struct Point"));
    let Compiled { words, kernels, warnings, imports, .. } = compiled;
    assert!(words[1] == 0x0001_0500 && warnings.is_empty() && imports == ["library:point.rk"]);

    let Interface { name, workgroup, buffers, values, push_size, groups, overrides, .. } = &kernels[0];
    assert_eq!((&**name, *workgroup, *push_size, *groups), ("k", [4, 1, 1], 4, Groups::Given));
    assert_ne!(Groups::Any, Groups::OneSuffices);
    let fields = vec![
        Field::new("at", 0, Layout::Vector(Scalar::F32, 2)),
        Field::new("tags", 8, Layout::array(Layout::Scalar(Scalar::U32), 4, Some(2))),
    ];
    let points = Layout::array(Layout::structure("Point", fields, 16), 16, None);
    assert_eq!(*buffers, [Buffer::new("points", Binding::new(0, 0, BufferKind::Write), points)]);
    let Buffer { binding: Binding { set: 0, index: 0, kind, .. }, layout, .. } = &buffers[0] else {
        panic!("{buffers:?}")
    };
    assert!(!matches!(kind, BufferKind::Read | BufferKind::Uniform));
    let Layout::Array { element, stride: 16, len: None, .. } = layout else { panic!("{layout:?}") };
    assert!(matches!(&**element, Layout::Struct { name, fields, size: 16, .. } if name == "Point" && fields.len() == 2));
    let Field { name, offset, layout, .. } = &values[0];
    assert_eq!((&**name, *offset, layout.size()), ("by", 0, Some(4)));

    assert_eq!(*overrides, [Override::new("SIZE", 0, Scalar::U32, 4)]);
    let size @ Override { id, scalar, default, .. } = &overrides[0];
    assert_eq!((*id, *scalar, *default, size.size(), size.value(&[(0, 9)])), (0, Scalar::U32, 4, 4, 9));
    let Sizes { workgroup, shared_bytes, .. } = kernels[0].sizes(&[(0, 9)]).unwrap();
    assert_eq!((workgroup, shared_bytes.unwrap_or(0)), ([9, 1, 1], 0));
    let error: SizeError = kernels[0].sizes(&[(0, 0)]).unwrap_err();
    assert!(!Box::<dyn std::error::Error>::from(error).to_string().is_empty());
    assert_eq!(Interface::new("bare", [1, 2, 3]).workgroup, [1, 2, 3]);
}

#[test]
fn asks_about_scalars() {
    use Scalar::*;
    let all: [Scalar; 8] = Scalar::ALL;
    assert_eq!(all, [Bool, I32, U32, F32, I64, U64, F16, F64]);
    assert_eq!(all.map(|scalar| scalar as u8), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!((F16.name(), Scalar::named("i64"), F16.width()), ("f16", Some(I64), 16));
    assert!(U32.is_int() && I32.is_signed() && F64.is_float());
    assert_eq!((I64.unsigned(), U32.mask(), I32.range()), (U64, 0xFFFF_FFFF, (-1 << 31, (1 << 31) - 1)));
    assert_eq!((I32.to_int(0xFFFF_FFFF), I32.wrap(-1)), (-1, 0xFFFF_FFFF));
    assert_eq!((F16.to_float(0x3C00), F16.round(1.0), F16.number(1)), (1.0, 0x3C00, 0x3C00));
    assert_eq!(F32.show(0x3FC0_0000), "1.5");
}

#[test]
fn reads_diagnostics() {
    let error: Error = reknit::compile("bad.rk", b"kernel k() {\n  x;\n}", &Options::default()).unwrap_err();
    assert!(!error.is_internal() && error.to_string().contains("bad.rk:2:3"));
    let diagnostics: &Diagnostics = error.diagnostics();
    assert_eq!(diagnostics.iter().len(), 1);
    let Message { severity, text, location, .. } = diagnostics.iter().next().unwrap();
    let word = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Remark => "remark",
    };
    assert!(word == "error" && severity.name() == word && text.contains("`x`"));
    let Location { file, line, column, .. } = location.unwrap();
    assert_eq!((file, line, column), ("bad.rk", 2, 3));
    for format in [Format::Human, Format::Colored, Format::Short, Format::Json] {
        assert!(diagnostics.render(format).contains("bad.rk"));
    }
}

#[test]
fn structurizes_a_module() {
    let mut loader = |_: &str| Ok(b"kernel k() {}".to_vec());
    let compiled = reknit::compile_with("k.rk", r#"import "a.rk";"#, &Options::default(), &mut loader);
    let input = compiled.unwrap().words;
    let Structurized { words, warnings, .. } = reknit::structurize("k.spv", &input).unwrap();
    assert!(words == input && warnings.is_empty());
}

/// `b0; while b1 { b2 } b3`, with a convergent `b2`.
struct While;

impl Graph for While {
    fn block_count(&self) -> usize {
        4
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        [&[1][..], &[2, 3], &[1], &[]][block.index()].iter().map(|&index| Block::new(index))
    }

    fn is_convergent(&self, block: Block) -> bool {
        block.index() == 2
    }

    fn within(&self, block: Block) -> Option<Block> {
        (block.index() == 2).then_some(Block::new(1))
    }

    fn fits_latch(&self, _block: Block) -> bool {
        true
    }
}

#[test]
fn analyses_a_graph() {
    let [b0, b1, b2, b3] = [0, 1, 2, 3].map(Block::new);
    let cfg = Cfg::new(&While);
    assert_eq!((cfg.block_count(), cfg.entry(), cfg.order()[0], cfg.rank(b1)), (4, b0, b0, 1));
    assert_eq!((cfg.successors(b1), cfg.predecessors(b1)), (&[b2, b3][..], &[b0, b2][..]));
    assert!(cfg.is_reachable(b3) && cfg.is_convergent(b2));
    assert!(!Cfg::from_edges(3, b0, &[(b0, b1)]).is_reachable(b2));

    let dominators = Dominators::new(&cfg);
    assert_eq!((dominators.parent(b3), dominators.children(b1).count()), (Some(b1), 2));
    assert!(dominators.dominates(b1, b2) && dominators.depth(b2) == dominators.depth(b0) + 2);
    assert_eq!((dominators.preorder()[0], dominators.span(b1)), (b0, 1..4));

    let loops = Loops::new(&cfg);
    let id: Loop = loops.iter().next().unwrap();
    assert_eq!((loops.parent(id), loops.kind(id), loops.header(id)), (None, LoopKind::Natural, b1));
    assert_eq!((loops.innermost(b2), loops.entered_at(b1)), (Some(id), Some(id)));
    assert!(loops.entries(id) == [b1] && loops.around(b2).eq([id]) && !loops.contains(id, b3));
    assert_eq!((&loops.exits(&cfg)[id.index()], MAX_LOOP_DEPTH), (&vec![(b1, b3)], 255));
    let regions = Regions::new(&cfg);
    assert!(regions.loops().contains(id, b2) && regions.contains(id, b2));
    assert_eq!(regions.undefined(&cfg).count(), 0);
}

#[test]
fn structurizes_a_graph() {
    let [b0, b1, b2, b3] = [0, 1, 2, 3].map(Block::new);
    let cfg = Cfg::new(&While);
    let regions = Regions::new(&cfg);
    let tree: Structured = reknit_cfg::structurize(&cfg, &regions);
    let Sequence::<Infallible> { statements, end, .. } = &tree.body;
    assert!(matches!(end, End::Leave(block) if *block == b3) && tree.labels(b1).is_empty());
    let Statement::Loop { header, body, .. } = &statements[1] else { panic!("{tree}") };
    let _: &Sequence<Jump> = body;
    assert_eq!(*header, b1);

    let listing = Listing::new(&cfg, &tree);
    let checked: Result<(), Fault> = reknit_cfg::check(&cfg, &regions, &listing);
    assert!(checked.is_ok() && !listing.has_labels() && !listing.adds_paths());
    assert!(Listing::with_idle_exits(&cfg, &tree, |_, _| true).adds_paths());
    let node: Node = listing.home(b1);
    assert!(listing.blocks(node) == [b1] && listing.position(b1) == 1 && listing.labels(b1).is_empty());
    let NodeData { construct, exit, targets, .. } = &listing[node];
    assert!(matches!(construct, Some(Construct::Loop { merge, latch, .. }) if latch < merge));
    assert!(matches!(exit, Exit::If(Test::Takes(block, _)) if *block == b1) && targets.len() == 2);
    assert!(listing.nodes().any(|(other, _)| other.index() == node.index()));

    let mut repair = Repair::<char, &str>::new(&listing, &regions);
    repair.keep_out_of_slots(["pointer"]);
    assert!(repair.reaches(b1, b3) && repair.labels("u32").is_empty());
    assert_eq!(repair.value('v', "u32", b1, &[b3]), [Operand::Value('v')]);
    let pass = |block, value| Assignment { block, value: Operand::Value(value), home: Some(block) };
    let passed = [pass(b0, 'a'), pass(b2, 'b')].into();
    assert_eq!(repair.parameters(&[Parameter { block: b1, ty: "u32", passed }]), [Operand::Phi(0)]);
    let Phi { node: at, ty, inputs, .. } = &repair.phis[0];
    assert_eq!((*at, *ty, inputs.len()), (node, "u32", 2));
    assert!(repair.slots.is_empty() && repair.loads.is_empty() && repair.stores.is_empty());
}
