//! `--show dot`: the pictures as one Graphviz graph, with a cluster for each picture and each
//! frame. Every name stands in a quoted string.

use reknit_passes::analysis::uniformity::Level;

use super::model::{Arrow, ArrowKind, Card, Picture};
use super::paint::{self, CAPTIONS};
use crate::subject::{Subject, printable};

/// The start of the graph, with the default styles.
const HEAD: &str = r##"digraph {
graph [fontname="monospace", fontsize=11, labeljust=l, style="rounded,filled", fillcolor=white, color="#dde1e7"];
node [fontname="monospace", fontsize=10, shape=box, style="rounded,filled", height=0.3, width=0.4];
edge [fontname="monospace", fontsize=9, arrowsize=0.7];
"##;

/// The graph, in Graphviz's language.
pub fn show(subject: &Subject) -> String {
    let mut out = String::from(HEAD);
    for (index, flow) in subject.functions.iter().enumerate() {
        let pictures = paint::both(subject, flow);
        for ((picture, caption), side) in pictures.iter().zip(CAPTIONS).zip(["before", "after"]) {
            let id = format!("{side}{index}");
            let title = escape(&format!("{}: {}", flow.name, caption.to_lowercase()));
            out += &format!("subgraph cluster_{id} {{\nlabel=\"{title}\";\n");
            out += &cards(picture, &id);
            for data in &picture.arrows {
                out += &arrow(picture, data, &id);
            }
            out += "}\n";
        }
    }
    out + "}\n"
}

/// Text as it stands between quotes. Graphviz reads entities there too.
fn escape(text: &str) -> String {
    printable(text).replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;")
}

/// The cards as nodes, inside nested clusters for their frames. Each name begins with `id`.
fn cards(picture: &Picture, id: &str) -> String {
    // The whole picture is number 0, and each frame is one past its own number.
    let number = |frame: Option<usize>| frame.map_or(0, |frame| frame + 1);
    // For each frame, the text of the cards that are directly in it, and the frames that are.
    let mut own = vec![String::new(); picture.frames.len() + 1];
    let mut inner = vec![Vec::new(); own.len()];
    for (index, data) in picture.cards.iter().enumerate() {
        own[number(data.frame)] += &format!("{id}_{index} [{}];\n", card(data));
    }
    for (index, frame) in picture.frames.iter().enumerate() {
        inner[number(frame.parent)].push(index);
    }
    let mut out = std::mem::take(&mut own[0]);
    // The frames that are still to be opened. `None` stands for the closing brace of one.
    let mut stack: Vec<_> = inner[0].iter().copied().map(Some).collect();
    while let Some(next) = stack.pop() {
        let Some(frame) = next else {
            out += "}\n";
            continue;
        };
        let title = &picture.frames[frame].title;
        out += &format!("subgraph cluster_{id}_{frame} {{\nlabel=\"{title}\"; ");
        out += "fillcolor=\"#3d85dc1a\"; color=\"#9dbfe8\";\n";
        out += &own[frame + 1];
        stack.push(None);
        stack.extend(inner[frame + 1].iter().copied().map(Some));
    }
    out
}

/// The colour for a branch that lanes may take apart.
fn colour(branch: Option<Level>) -> Option<&'static str> {
    match branch? {
        Level::Varying => Some("#dc4a38"),
        Level::Subgroup => Some("#d39200"),
        Level::Workgroup => None,
    }
}

/// The attributes of a card's node.
fn card(card: &Card) -> String {
    let heading = format!("{}  {}", card.title, card.roles.join(", "));
    let rows = card.rows.iter().map(|row| match row.number {
        Some(number) => format!("{number}  {}", row.text),
        None => row.text.clone(),
    });
    let rows = [heading.trim().to_owned()].into_iter().chain(rows);
    // `\l` ends a line, and aligns it to the left.
    let label: String = rows.map(|row| escape(&row) + r"\l").collect();
    let fill = match card {
        Card { is_guard: true, .. } => "#f0e8ff",
        Card { is_convergent: true, .. } => "#d3f3e3",
        _ if card.blocks.is_empty() => "#f3f4f6",
        _ => "white",
    };
    let colour = colour(card.branch).unwrap_or(if card.is_guard { "#7443c2" } else { "#8b95a3" });
    format!(r#"label="{label}", color="{colour}", fillcolor="{fill}""#)
}

/// The statement for an arrow's edge.
fn arrow(picture: &Picture, arrow: &Arrow, id: &str) -> String {
    let (colour, role) = match arrow.kind {
        ArrowKind::Forward => (colour(picture.cards[arrow.from].branch).unwrap_or("#5d6878"), ""),
        ArrowKind::Back => ("#1f2733", ""),
        ArrowKind::Merge => ("#2270dd", "merge"),
        ArrowKind::Continue => ("#c2409f", "continue"),
    };
    let style = match arrow.kind {
        ArrowKind::Back => "bold",
        _ if arrow.is_branch => "solid",
        _ => "dashed",
    };
    let label = escape(if arrow.is_branch { &arrow.label } else { role });
    let Arrow { from, to, .. } = arrow;
    format!("{id}_{from} -> {id}_{to} [label=\"{label}\", color=\"{colour}\", style={style}];\n")
}
