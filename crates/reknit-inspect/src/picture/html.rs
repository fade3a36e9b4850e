//! `--show html`: one page that needs nothing else. Three panes hold the text and each function
//! before and after structurization; a click in one marks what matches in the others.

use reknit_passes::analysis::uniformity::Level;

use super::draw::{self, escape};
use super::layout::Budget;
use super::paint::{self, CAPTIONS};
use crate::subject::{Subject, cut};

/// The characters of a line that are shown.
const COLUMNS: usize = 400;
/// A picture that is wider than its pane shrinks to this share of its size, and then scrolls.
const LEAST_SCALE: f64 = 0.6;

/// What the browser lets the page do: use its own style and script, and load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// What colours a line of the text.
#[derive(Clone, Default)]
struct LineStyle {
    /// The worst level of a branch on the line.
    branch: Option<Level>,
    is_convergent: bool,
}

/// The whole page.
pub fn show(subject: &Subject) -> String {
    let budget = Budget::new();
    let mut panes = CAPTIONS.map(|_| String::new());
    for (index, flow) in subject.functions.iter().enumerate() {
        let name = escape(&flow.name);
        for (pane, picture) in panes.iter_mut().zip(paint::both(subject, flow)) {
            let drawing = draw::picture(flow, &picture, &budget);
            let style = format!(r#"style="min-width: {:.0}px""#, drawing.size.width * LEAST_SCALE);
            let svg = drawing.element(&style);
            *pane +=
                &format!("<figure data-function=\"{index}\"><h3>fn {name}</h3>\n{svg}</figure>\n");
        }
    }
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width">
<title>{name} · reknit</title>
<style>
{page_style}{picture_style}</style>
</head>
<body>
<header><h1>{name}</h1>
{legend}</header>
<section id="text"><h2>Text <small>Click a line, a block or a heading.</small></h2><div class="pane">
{text}</div></section>
<section id="before"><h2>{}</h2><div class="pane">
{}</div></section>
<section id="after"><h2>{}</h2><div class="pane">
{}</div></section>
<script>
{script}</script>
</body>
</html>
"#,
        CAPTIONS[0],
        panes[0],
        CAPTIONS[1],
        panes[1],
        name = escape(&subject.name),
        page_style = include_str!("page.css"),
        picture_style = draw::STYLE,
        legend = draw::legend(subject, f64::MAX).element(r#"aria-label="Legend""#),
        text = text(subject),
        script = include_str!("page.js"),
    )
}

/// The lines, each marked with the worst branch and any convergent operation on it.
fn text(subject: &Subject) -> String {
    let mut styles = vec![LineStyle::default(); subject.lines.len()];
    for flow in &subject.functions {
        for info in flow.cfg.order().iter().map(|&block| &flow[block]) {
            for part in &info.parts {
                let style = &mut styles[part.line];
                if part.has_branch {
                    style.branch = style.branch.max(info.branch);
                }
                style.is_convergent |= part.is_convergent;
            }
        }
    }
    let mut out = String::new();
    for (index, (line, style)) in subject.lines.iter().zip(styles).enumerate() {
        let convergent = if style.is_convergent { "convergent" } else { "" };
        let class = format!("{} {convergent}", draw::divergence(style.branch));
        let number = line.number;
        let text = escape(&cut(&line.text, COLUMNS));
        out += &format!(
            "<p class=\"{class}\" data-lines=\"{index}\"><i>{number}</i><code>{text}</code></p>\n"
        );
    }
    out
}
