//! The four panes, and the views of each.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pane {
    #[default]
    Training,
    Scores,
    Tokenizer,
    Fill,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum View {
    #[default]
    Curves,
    Metrics,
    Log,
    Settings,

    Table,
    Trend,
    Confusion,
    Mistakes,
    Versus,
    Sweep,

    Pieces,
    Stages,
    Merges,
    Vocabulary,
    Terms,

    Masks,
    Pinned,
    Tag,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Training, Self::Scores, Self::Tokenizer, Self::Fill];

    pub fn title(self) -> &'static str {
        ["Training", "Scores", "Tokenizer", "Fill-mask"][self as usize]
    }

    pub fn views(self) -> &'static [View] {
        match self {
            Self::Training => &[View::Curves, View::Metrics, View::Log, View::Settings],
            Self::Scores => &[View::Table, View::Trend, View::Confusion, View::Mistakes, View::Versus, View::Sweep],
            Self::Tokenizer => &[View::Pieces, View::Stages, View::Merges, View::Vocabulary, View::Terms],
            Self::Fill => &[View::Masks, View::Pinned, View::Tag],
        }
    }
}

impl View {
    pub fn pane(self) -> Pane {
        Pane::ALL.into_iter().find(|pane| pane.views().contains(&self)).unwrap_or(Pane::Training)
    }

    pub fn has_plots(self) -> bool {
        matches!(self, Self::Curves | Self::Metrics)
    }
}
