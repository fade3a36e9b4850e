//! Draws a picture as an SVG element, whose classes [`STYLE`] colours. All text is escaped.

use reknit_passes::analysis::uniformity::Level;
use unicode_width::UnicodeWidthStr;

use super::layout::{self, Budget, CURL, Path, Point, Rect, Size};
use super::model::{Arrow, ArrowKind, Card, Picture};
use crate::subject::{Flow, Subject, printable};

/// The style sheet for the classes that are used here.
pub const STYLE: &str = include_str!("picture.css");

/// The widths of a character in a card and in a label, in the fonts of [`STYLE`].
const CHARACTER: f64 = 7.25;
const SMALL_CHARACTER: f64 = 6.1;
/// The height of a row in a card.
const ROW: f64 = 16.0;
/// The space between a card's edge and its text.
const PADDING: f64 = 8.0;

/// The contents of an `svg` element.
pub struct Drawing {
    pub size: Size,
    pub body: String,
}

impl Drawing {
    /// The element, with these further attributes.
    pub fn element(&self, attributes: &str) -> String {
        let Self { size: Size { width, height }, body } = self;
        let size = format!(r#"width="{width:.0}" height="{height:.0}""#);
        format!("<svg {attributes} {size} viewBox=\"0 0 {width:.0} {height:.0}\">\n{body}</svg>\n")
    }
}

/// Text as it stands in HTML or XML, in an attribute too.
pub fn escape(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

/// A `text` element. Its class decides whether it starts, ends or is centred at the point.
pub fn text(class: &str, Point { x, y }: Point, text: &str) -> String {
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
    // What is drawn later lies on top: outer frames come first, then arrows, their labels and
    // cards.
    let mut frames: Vec<usize> = (0..layout.frames.len()).collect();
    frames.sort_by_cached_key(|&frame| picture.around(Some(frame)).count());
    let mut body = String::new();
    for index in frames {
        body += &(rect("frame", layout.frames[index]) + "\n");
    }
    for (data, path) in picture.arrows.iter().zip(&layout.paths) {
        body += &arrow(picture, data, path, layout.cards[data.from]);
    }
    for (data, at) in picture.frames.iter().zip(&layout.frames) {
        body += &text("frame-title", Point::new(at.x + 7.0, at.y + 11.0), &data.title);
    }
    for (data, path) in picture.arrows.iter().zip(&layout.paths) {
        if !data.label.is_empty() {
            body += &text("label", Point::new(path.label.x, path.label.y + 3.0), &data.label);
        }
    }
    for (data, &at) in picture.cards.iter().zip(&layout.cards) {
        body += &card(flow, data, at);
    }
    Drawing { size: layout.size, body }
}

/// What stands in the place of a picture that cannot be drawn.
fn note(why: &str) -> Drawing {
    let cause = format!("Not drawn: {why}.");
    let advice = "--show dot and --show structured take any size.";
    let body = text("note", Point::new(PADDING, 20.0), &cause)
        + &text("note", Point::new(PADDING, 38.0), advice);
    let columns = cause.width().max(advice.width());
    let width = columns as f64 * CHARACTER + 2.0 * PADDING;
    Drawing { size: Size { width, height: 50.0 }, body }
}

fn label_size(label: &str) -> Size {
    if label.is_empty() {
        return Size::default();
    }
    Size { width: label.width() as f64 * SMALL_CHARACTER, height: 12.0 }
}

/// The width of the line numbers in a card, with the space after them.
fn gutter(card: &Card) -> f64 {
    let widest = card.rows.iter().filter_map(|row| row.number).max();
    widest.map_or(0.0, |number| number.to_string().len() as f64 * SMALL_CHARACTER + 6.0)
}

/// The size that holds a card's rows, and above them a heading with its title and its roles.
fn card_size(card: &Card) -> Size {
    let roles = card.roles.join(", ");
    let gap = if card.title.is_empty() || roles.is_empty() { 0.0 } else { 12.0 };
    let heading = card.title.width() as f64 * CHARACTER + gap + label_size(&roles).width;
    let gutter = gutter(card);
    let rows = card.rows.iter().map(|row| gutter + row.text.width() as f64 * CHARACTER);
    let width = rows.fold(heading, f64::max).max(16.0) + 2.0 * PADDING;
    Size { width, height: (card.rows.len() + 1) as f64 * ROW + PADDING }
}

/// The class of a branch that lanes may take apart.
pub fn divergence(level: Option<Level>) -> &'static str {
    match level {
        Some(Level::Varying) => "divergent",
        Some(Level::Subgroup) => "by-subgroup",
        Some(Level::Workgroup) | None => "",
    }
}

/// Draws a card. The page's script finds what matches it by its `data-` attributes, and a browser
/// shows its `title`, the block's instructions, as a tooltip.
fn card(flow: &Flow, card: &Card, at: Rect) -> String {
    let mut class = format!("card {}", divergence(card.branch));
    class += if card.blocks.is_empty() { " added" } else { "" };
    class += if card.is_guard { " guard" } else { "" };
    class += if card.is_convergent { " convergent" } else { "" };
    let info = || card.blocks.iter().map(|&block| &flow[block]);
    let blocks: Vec<_> = card.blocks.iter().map(|block| block.index().to_string()).collect();
    let parts = info().flat_map(|info| &info.parts);
    let lines: Vec<_> = parts.map(|part| part.line.to_string()).collect();
    let (blocks, lines) = (blocks.join(" "), lines.join(" "));
    let mut out = format!(r#"<g class="{class}" data-blocks="{blocks}" data-lines="{lines}">"#);
    let code: Vec<_> = info().flat_map(|info| info.code.lines()).map(escape).collect();
    if !code.is_empty() {
        out += &format!("<title>{}</title>", code.join("\n"));
    }
    out += &outline(at, card.is_convergent);
    let left = at.x + PADDING;
    let top = at.y + ROW;
    let gutter = gutter(card);
    out += &text("title", Point::new(left, top), &card.title);
    out += &text("roles", Point::new(at.x + at.width - PADDING, top), &card.roles.join(", "));
    for (row, index) in card.rows.iter().zip(1..) {
        let y = top + f64::from(index) * ROW;
        if let Some(number) = row.number {
            out += &text("number", Point::new(left + gutter - 6.0, y), &number.to_string());
        }
        let class = match row.number {
            None => "made",
            Some(_) if row.is_convergent => "together",
            Some(_) => "code",
        };
        out += &text(class, Point::new(left + gutter, y), &row.text);
    }
    out + "</g>\n"
}

/// A card's box, with a bar at its left edge if it is convergent.
fn outline(at: Rect, is_convergent: bool) -> String {
    let bar = Rect { x: at.x + 2.0, y: at.y + 4.0, width: 3.0, height: at.height - 8.0 };
    rect("box", at) + &if is_convergent { rect("bar", bar) } else { String::new() }
}

/// Draws an arrow along its path. `card` is where the card that it leaves stands.
fn arrow(picture: &Picture, arrow: &Arrow, path: &Path, card: Rect) -> String {
    let class = match arrow.kind {
        ArrowKind::Forward if picture.cards[arrow.from].is_guard => "guarded",
        ArrowKind::Forward => divergence(picture.cards[arrow.from].branch),
        ArrowKind::Back => "back",
        ArrowKind::Merge => "merge",
        ArrowKind::Continue => "continue",
    };
    let class = format!("{class}{}", if arrow.is_branch { "" } else { " named" });
    let [start, .., end] = path.points[..] else {
        // An arrow from a card to itself is a curl at the card's right side.
        let x = card.x + card.width;
        let y = card.y + card.height / 2.0;
        let curl = format!("M{x:.1} {:.1}c{CURL} 8 {CURL} -14 6 -14", y + 7.0);
        return stroke(&class, &curl, Point::new(x, y - 7.0), Point::new(-1.0, 0.0));
    };
    // This is 1 for an arrow that runs down, and -1 for one that runs up.
    let direction = (end.y - start.y).signum();
    // The line stops where its head begins.
    let mut points = path.points.clone();
    let neck = end.y - 6.0 * direction;
    points.retain(|point| (neck - point.y) * direction > 0.0);
    points.push(Point::new(end.x, neck));
    let mut line = format!("M{:.1} {:.1}", start.x, start.y);
    // A step to the side is a curve that leaves and arrives vertically.
    for &[Point { x: x0, y: y0 }, Point { x: x1, y: y1 }] in points.array_windows() {
        if (x1 - x0).abs() < 0.05 {
            line += &format!("V{y1:.1}");
        } else {
            let middle = (y0 + y1) / 2.0;
            line += &format!("C{x0:.1} {middle:.1} {x1:.1} {middle:.1} {x1:.1} {y1:.1}");
        }
    }
    stroke(&class, &line, end, Point::new(0.0, direction))
}

/// Draws a line from its path data, and an arrowhead at `tip` that faces along a unit vector.
fn stroke(class: &str, line: &str, tip: Point, facing: Point) -> String {
    let Point { x, y } = tip;
    let Point { x: dx, y: dy } = facing;
    let corner =
        |side: f64| format!("{:.1} {:.1}", x - 7.0 * dx + side * dy, y - 7.0 * dy + side * dx);
    let head =
        format!(r#"<path class="head" d="M{x:.1} {y:.1}L{}L{}Z"/>"#, corner(3.5), corner(-3.5));
    format!("<g class=\"arrow {class}\"><path class=\"line\" d=\"{line}\"/>{head}</g>\n")
}

/// Draws a sample of each colour with its meaning, in rows of at most about this width.
pub fn legend(subject: &Subject, width: f64) -> Drawing {
    // The class of each sample, and its meaning.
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
    let mut body = String::new();
    let (mut x, mut y) = (1.0, 3.0);
    let mut widest = 0.0;
    // A SPIR-V module has no uniformity analysis, so its legend says that instead.
    let mut blocks = subject.functions.iter().flat_map(|flow| &flow.blocks);
    let has_levels = blocks.any(|info| info.control.is_some());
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
            None => {
                let line = format!("M{x} {}h18", y + 8.0);
                stroke(class, &line, Point::new(x + 24.0, y + 8.0), Point::new(1.0, 0.0))
            }
        };
        body += &text("meaning", Point::new(x + 30.0, y + 12.0), meaning);
        x += length;
        widest = f64::max(widest, x);
    }
    Drawing { size: Size { width: widest, height: y + 19.0 }, body }
}
