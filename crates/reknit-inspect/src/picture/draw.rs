//! Draws a picture as an SVG element, whose classes [`STYLE`] colours. All text is escaped.

use reknit_passes::analysis::uniformity::Level;
use unicode_width::UnicodeWidthStr;

use super::layout::{self, Budget, CURL, Path, Point, Rect};
use super::model::{Arrow, Card, Picture, Route};
use crate::subject::{Flow, Subject, printable};

pub const STYLE: &str = include_str!("picture.css");

/// The widths of a character in a card and in a label, in the fonts of [`STYLE`].
const CHARACTER: f64 = 7.25;
const SMALL_CHARACTER: f64 = 6.1;
const ROW: f64 = 16.0;
const PADDING: f64 = 8.0;

/// The contents of an `svg` element.
pub struct Drawing {
    pub size: Point,
    pub body: String,
}

impl Drawing {
    /// The element, with these further attributes.
    pub fn element(&self, attributes: &str) -> String {
        let Self { size: (width, height), body } = self;
        let size = format!(r#"width="{width:.0}" height="{height:.0}""#);
        format!("<svg {attributes} {size} viewBox=\"0 0 {width:.0} {height:.0}\">\n{body}</svg>\n")
    }
}

/// Text as it stands in HTML or XML, in an attribute too.
pub fn escape(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

pub fn text(class: &str, (x, y): Point, text: &str) -> String {
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{}</text>"#, escape(text))
}

fn rect(class: &str, Rect { x, y, width, height }: Rect) -> String {
    let place = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#);
    format!(r#"<rect class="{class}" {place} rx="6"/>"#)
}

/// Draws a picture of the function, or a note on why it cannot be drawn.
pub fn picture(flow: &Flow, picture: &Picture, budget: &Budget) -> Drawing {
    let labels: Vec<_> = picture.arrows.iter().map(|arrow| label_size(&arrow.label)).collect();
    let sizes = picture.cards.iter().map(card_size).collect();
    let layout = match layout::place(picture, sizes, labels, budget) {
        Ok(layout) => layout,
        Err(why) => return note(&why),
    };
    let mut frames: Vec<_> =
        (0..layout.frames.len()).map(|at| (picture.around(Some(at)).count(), at)).collect();
    frames.sort_unstable();
    let mut body = String::new();
    for &(_, index) in &frames {
        body += &(rect("frame", layout.frames[index]) + "\n");
    }
    for (data, path) in picture.arrows.iter().zip(&layout.paths) {
        body += &arrow(picture, data, path, layout.cards[data.from]);
    }
    for (data, at) in picture.frames.iter().zip(&layout.frames) {
        body += &text("frame-title", (at.x + 7.0, at.y + 11.0), &data.title);
    }
    for (data, path) in picture.arrows.iter().zip(&layout.paths) {
        if !data.label.is_empty() {
            body += &text("label", (path.label.0, path.label.1 + 3.0), &data.label);
        }
    }
    for (data, &at) in picture.cards.iter().zip(&layout.cards) {
        body += &card(flow, data, at);
    }
    Drawing { size: layout.size, body }
}

fn note(why: &str) -> Drawing {
    let lines = [&format!("Not drawn: {why}."), "--show dot and --show structured take any size."];
    let body = text("note", (PADDING, 20.0), lines[0]) + &text("note", (PADDING, 38.0), lines[1]);
    let columns = lines[0].width().max(lines[1].width());
    Drawing { size: (columns as f64 * CHARACTER + 2.0 * PADDING, 50.0), body }
}

fn label_size(label: &str) -> Point {
    if label.is_empty() { (0.0, 0.0) } else { (label.width() as f64 * SMALL_CHARACTER, 12.0) }
}

/// The width of the line numbers in a card, with the space after them.
fn gutter(card: &Card) -> f64 {
    let widest = card.rows.iter().filter_map(|row| row.number).max();
    widest.map_or(0.0, |number| number.to_string().len() as f64 * SMALL_CHARACTER + 6.0)
}

fn card_size(card: &Card) -> Point {
    let roles = card.roles.join(", ");
    let gap = if card.title.is_empty() || roles.is_empty() { 0.0 } else { 12.0 };
    let heading = card.title.width() as f64 * CHARACTER + gap + label_size(&roles).0;
    let gutter = gutter(card);
    let rows = card.rows.iter().map(|row| gutter + row.text.width() as f64 * CHARACTER);
    let width = rows.fold(heading, f64::max).max(16.0) + 2.0 * PADDING;
    (width, (card.rows.len() + 1) as f64 * ROW + PADDING)
}

/// The class of a branch that lanes may take apart.
pub fn divergence(level: Option<Level>) -> &'static str {
    match level {
        Some(Level::Varying) => "divergent",
        Some(Level::Subgroup) => "by-subgroup",
        Some(Level::Workgroup) | None => "",
    }
}

fn card(flow: &Flow, card: &Card, at: Rect) -> String {
    let mut class = format!("card {}", divergence(card.branch));
    class += if card.blocks.is_empty() { " added" } else { "" };
    class += if card.is_guard { " guard" } else { "" };
    class += if card.is_convergent { " convergent" } else { "" };
    let facts = || card.blocks.iter().map(|&block| &flow[block]);
    let blocks: Vec<_> = card.blocks.iter().map(|block| block.index().to_string()).collect();
    let lines: Vec<_> = facts().flat_map(|f| &f.parts).map(|part| part.line.to_string()).collect();
    let (blocks, lines) = (blocks.join(" "), lines.join(" "));
    let mut out = format!(r#"<g class="{class}" data-blocks="{blocks}" data-lines="{lines}">"#);
    let code: Vec<_> = facts().flat_map(|facts| facts.code.lines()).map(escape).collect();
    if !code.is_empty() {
        out += &format!("<title>{}</title>", code.join("\n"));
    }
    out += &outline(at, card.is_convergent);
    let (left, top, gutter) = (at.x + PADDING, at.y + ROW, gutter(card));
    out += &text("title", (left, top), &card.title);
    out += &text("roles", (at.x + at.width - PADDING, top), &card.roles.join(", "));
    for (row, index) in card.rows.iter().zip(1..) {
        let y = top + f64::from(index) * ROW;
        let class = match row.number {
            None => "made",
            Some(number) => {
                out += &text("number", (left + gutter - 6.0, y), &number.to_string());
                if row.is_convergent { "together" } else { "code" }
            }
        };
        out += &text(class, (left + gutter, y), &row.text);
    }
    out + "</g>\n"
}

fn outline(at: Rect, is_convergent: bool) -> String {
    let bar = Rect { x: at.x + 2.0, y: at.y + 4.0, width: 3.0, height: at.height - 8.0 };
    rect("box", at) + &if is_convergent { rect("bar", bar) } else { String::new() }
}

fn arrow(picture: &Picture, arrow: &Arrow, path: &Path, card: Rect) -> String {
    let class = match arrow.route {
        Route::Forward if picture.cards[arrow.from].is_guard => "guarded",
        Route::Forward => divergence(picture.cards[arrow.from].branch),
        Route::Back => "back",
        Route::Merge => "merge",
        Route::Continue => "continue",
    };
    let class = format!("{class}{}", if arrow.is_branch { "" } else { " named" });
    let [(x, y), .., end] = path.points[..] else {
        let (x, y) = (card.x + card.width, card.y + card.height / 2.0);
        let curl = format!("M{x:.1} {:.1}c{CURL} 8 {CURL} -14 6 -14", y + 7.0);
        return stroke(&class, &curl, (x, y - 7.0), (-1.0, 0.0));
    };
    let way = (end.1 - y).signum();
    // The line stops where its head begins.
    let mut points = path.points.clone();
    let neck = end.1 - 6.0 * way;
    points.retain(|point| (neck - point.1) * way > 0.0);
    points.push((end.0, neck));
    let mut line = format!("M{x:.1} {y:.1}");
    for &[(x0, y0), (x1, y1)] in points.array_windows() {
        let middle = (y0 + y1) / 2.0;
        line += &match (x1 - x0).abs() < 0.05 {
            true => format!("V{y1:.1}"),
            false => format!("C{x0:.1} {middle:.1} {x1:.1} {middle:.1} {x1:.1} {y1:.1}"),
        };
    }
    stroke(&class, &line, end, (0.0, way))
}

/// A line, and a head whose tip is at a point and faces along a unit vector.
fn stroke(class: &str, line: &str, (x, y): Point, (dx, dy): Point) -> String {
    let corner =
        |side: f64| format!("{:.1} {:.1}", x - 7.0 * dx + side * dy, y - 7.0 * dy + side * dx);
    let head =
        format!(r#"<path class="head" d="M{x:.1} {y:.1}L{}L{}Z"/>"#, corner(3.5), corner(-3.5));
    format!("<g class=\"arrow {class}\"><path class=\"line\" d=\"{line}\"/>{head}</g>\n")
}

/// What each colour means, in rows of about this width.
pub fn legend(subject: &Subject, width: f64) -> Drawing {
    const ITEMS: [(&str, &str); 10] = [
        ("frame", "region, loop"),
        ("card convergent", "convergent"),
        ("card divergent", "divergent branch"),
        ("card by-subgroup", "subgroups diverge"),
        ("card added", "added block"),
        ("card guard", "guard"),
        ("back", "back edge"),
        ("merge named", "merge"),
        ("continue named", "continue"),
        ("merge", "merge and branch"),
    ];
    let (mut body, mut x, mut y, mut widest) = (String::new(), 1.0, 3.0, 0.0);
    let mut blocks = subject.functions.iter().flat_map(|flow| &flow.blocks);
    let has_levels = blocks.any(|facts| facts.control.is_some());
    for (class, meaning) in ITEMS {
        let (class, meaning) = match class {
            "card divergent" if !has_levels => ("card plain", "divergence not analysed"),
            "card by-subgroup" if !has_levels => continue,
            _ => (class, meaning),
        };
        let length = 44.0 + meaning.len() as f64 * SMALL_CHARACTER;
        if x + length > width {
            (x, y) = (1.0, y + 22.0);
        }
        let at = Rect { x, y, width: 24.0, height: 16.0 };
        body += &match class.strip_prefix("card ") {
            Some(kind) => format!("<g class=\"{class}\">{}</g>", outline(at, kind == "convergent")),
            None if class == "frame" => rect(class, at),
            None => stroke(class, &format!("M{x} {}h18", y + 8.0), (x + 24.0, y + 8.0), (1.0, 0.0)),
        };
        body += &text("meaning", (x + 30.0, y + 12.0), meaning);
        x += length;
        widest = f64::max(widest, x);
    }
    Drawing { size: (widest, y + 19.0), body }
}
