//! The room that a node has, and the measures of a text.

/// The columns of a line.
pub const LINE: usize = 100;

/// The columns of one level of indentation.
pub const TAB: usize = 4;

/// Where a text begins, and how far it may go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Room {
    /// The indentation of the line that it begins on.
    pub indent: usize,
    /// The columns between that and its start.
    pub offset: usize,
    /// The columns that its first line may take.
    pub width: usize,
}

impl Room {
    /// A whole line with this indentation.
    pub fn line(indent: usize) -> Self {
        Self { indent, offset: 0, width: LINE.saturating_sub(indent) }
    }

    /// A whole line, one level further in.
    pub fn nested(self) -> Self {
        Self::line(self.indent + TAB)
    }

    /// What is left after so many columns.
    pub fn after(self, columns: usize) -> Option<Self> {
        Some(Self {
            offset: self.offset + columns,
            width: self.width.checked_sub(columns)?,
            ..self
        })
    }

    /// What is left if so many columns must follow.
    pub fn before(self, columns: usize) -> Option<Self> {
        Some(Self { width: self.width.checked_sub(columns)?, ..self })
    }

    /// The same start, and all the rest of the line.
    pub fn to_line_end(self) -> Self {
        Self { width: LINE.saturating_sub(self.start()), ..self }
    }

    /// The column at which it begins.
    pub fn start(self) -> usize {
        self.indent + self.offset
    }

    /// The columns that are kept for what follows.
    pub fn reserved(self) -> usize {
        LINE.saturating_sub(self.start() + self.width)
    }

    /// A line end, and the indentation.
    pub fn new_line(self) -> String {
        format!("\n{}", " ".repeat(self.indent))
    }

    /// How far a text that begins here ends from this start.
    pub fn taken_by(self, text: &str) -> usize {
        if text.is_one_line() {
            text.width()
        } else {
            text.last_line().width().saturating_sub(self.start())
        }
    }

    /// Whether each line of a text is short enough. A comment may be too long.
    pub fn holds(self, text: &str) -> bool {
        let code_width = |line: &str| line.split("//").next().unwrap_or(line).trim_end().width();
        code_width(text.first_line()) <= self.width
            && text.lines().skip(1).all(|line| code_width(line) <= LINE)
            && (text.is_one_line() || text.last_line().width() <= self.start() + self.width)
    }
}

/// The measures of a text.
pub trait Text {
    /// Its columns, if it is one line.
    fn width(&self) -> usize;
    fn is_one_line(&self) -> bool;
    fn first_line(&self) -> &str;
    fn last_line(&self) -> &str;
    /// Whether its last line has only closing brackets, so that more can follow there.
    fn ends_in_closers(&self) -> bool;
}

impl Text for str {
    fn width(&self) -> usize {
        if self.is_ascii() { self.len() } else { unicode_width::UnicodeWidthStr::width(self) }
    }

    fn is_one_line(&self) -> bool {
        !self.contains('\n')
    }

    fn first_line(&self) -> &str {
        self.split('\n').next().unwrap_or(self)
    }

    fn last_line(&self) -> &str {
        self.rsplit('\n').next().unwrap_or(self)
    }

    fn ends_in_closers(&self) -> bool {
        self.last_line().chars().all(|character| " ()]}?>".contains(character))
    }
}
