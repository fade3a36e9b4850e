use crate::ast::*;
use crate::{Files, Sources};

/// Parses a text, and hands over its tree and how many errors it has.
fn with_tree(text: &str, look: impl FnOnce(&Sources, &Ast, usize)) {
    let mut sources = Sources::default();
    let files = Files::from(sources.add("a.rk", text.as_bytes()).unwrap());
    let (arena, mut errors) = (Arena::new(), Vec::new());
    let ast = super::parse(&sources, &files, &arena, &mut errors);
    look(&sources, &ast, errors.len());
}

fn statements<'a>(item: &Item<'a>) -> &'a [Stmt<'a>] {
    match item.as_function().unwrap().body.unwrap().kind {
        ExprKind::Block(block) => block.statements,
        other => panic!("{other:?}"),
    }
}

#[test]
fn comments_are_kept_in_order() {
    let text = "/// One.\nfn f(/* two /* nested */ */) { g(\"// no\"); } // three";
    with_tree(text, |sources, ast, errors| {
        let comments: Vec<_> = ast.comments.iter().map(|&span| sources.text(span)).collect();
        assert_eq!(comments, ["/// One.", "/* two /* nested */ */", "// three"]);
        assert_eq!(errors, 0);
    });
}

#[test]
fn marks_belong_to_the_statement_after_them() {
    with_tree("fn f() { 'a: #[unroll] 'b: loop {} g(); 'end: }", |_, ast, errors| {
        let marks = statements(ast.top_level[0]).iter().map(|statement| statement.marks);
        let counts: Vec<_> = marks.map(|m| (m.labels.len(), m.attributes.len())).collect();
        assert_eq!((counts, errors), (vec![(2, 1), (0, 0), (1, 0)], 0));
    });
}

#[test]
fn a_broken_file_has_a_tree() {
    let text =
        "fn lost(x u32) {}\nfn f() { let a = 1; let mut b: u32 = a +;\na }\nconst C: u32 = 1;";
    with_tree(text, |_, ast, errors| {
        let names: Vec<_> = ast.top_level.iter().map(|item| ast.text(item.name)).collect();
        assert_eq!((names, errors, ast.is_cut_short), (vec!["f", "C"], 2, false));
        assert!(ast.top_level[0].has_syntax_errors && !ast.top_level[1].has_syntax_errors);
        assert!(ast.lost_names.iter().any(|symbol| ast.symbols[symbol] == "lost"));
        let kinds: Vec<_> = statements(ast.top_level[0]).iter().map(|each| each.kind).collect();
        let [StmtKind::Let { .. }, StmtKind::Error { declared: [b] }, .., StmtKind::Expr(_)] =
            kinds[..]
        else {
            panic!("{kinds:?}")
        };
        assert_eq!(ast.text(*b), "b");
    });
}
