//! Settings that take one of a few names.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Defines enums whose variants go by the same name in a flag, in TOML and on screen.
macro_rules! choices {
    ($($(#[$doc:meta])* $choice:ident { $($(#[$meta:meta])* $variant:ident = $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum, strum::Display)]
        pub enum $choice {
            $($(#[$meta])* #[serde(rename = $name)] #[value(name = $name)] #[strum(to_string = $name)] $variant,)*
        }
    )*};
}

choices! {
    /// What a run trains.
    TaskKind {
        Pretrain = "pretrain",
        Ner = "ner",
        Topics = "topics",
    }

    /// The kind of encoder that is trained from random weights.
    EncoderKind {
        /// Rotary positions, pre-norm, GeGLU, and local attention in most layers
        Modernbert = "modernbert",
        /// The thesis's
        Roberta = "roberta",
    }

    /// What a document is divided into.
    Part {
        Article = "article",
    }

    /// What updates the weights.
    Optimizer {
        Adamw = "adamw",
        /// Muon for the matrices of the encoder's layers, and AdamW for the rest
        Muon = "muon",
    }

    /// The shape of a model trained from random weights.
    Size {
        Tiny = "tiny",
        Small = "small",
        Base = "base",
        Large = "large",
    }

    /// How a tokenizer prepares text.
    Recipe {
        Greek = "greek",
        Thesis = "thesis",
    }

    /// The first weights of a model trained from scratch.
    Init {
        /// Some heads start out reading the neighbouring tokens, and the output at each token's frequency
        Local = "local",
        /// All random, as in BERT and Transformers
        Random = "random",
    }

    /// What is masked as one.
    Masking {
        Tokens = "tokens",
        Words = "words",
        /// Whole words in a third of the sequences, so that the model learns to fill both
        Mixed = "mixed",
    }

    /// How a tagger's scores become tags.
    Decoding {
        /// Those of viterbi's entities that are more likely right than wrong
        Likely = "likely",
        /// The likeliest sequence in which every entity starts with B- and keeps its type
        Viterbi = "viterbi",
        /// Each word's likeliest tag, as in the thesis
        Greedy = "greedy",
    }

    /// What training does with stretches that seem never to have been labelled.
    Unlabelled {
        /// Leave them out
        Skip = "skip",
        /// Learn that they have no entities
        Keep = "keep",
    }

    /// What becomes of the head of a tagger that training goes on from.
    HeadChoice {
        /// Keep it with its types, and add the data's other types
        Keep = "keep",
        /// Start a new one, with the data's types alone
        New = "new",
    }

    /// What a BiGRU's attention makes of a document's states.
    Attention {
        /// Their weighted sum
        Sum = "sum",
        /// That sum over the document's length, as in equations 2 and 4 of the Greek Legal Code paper
        Divided = "divided",
    }

    /// The kind of classifier.
    Method {
        /// A pretrained transformer, fine-tuned
        Encoder = "encoder",
        /// Support vector machines on TF-IDF word n-grams; the quickest
        Svm = "svm",
        /// Gradient-boosted trees on the same n-grams
        Xgboost = "xgboost",
        /// The mean of those two, which beats each
        Blend = "blend",
        /// Stacked BiGRUs with max pooling
        BigruMax = "bigru-max",
        /// Stacked BiGRUs with self-attention
        BigruAtt = "bigru-att",
        /// Stacked BiGRUs with label-wise attention
        BigruLwan = "bigru-lwan",
    }

    /// What a bag of n-grams is made of.
    Counted {
        /// Words, single letters and digits, and punctuation
        All = "all",
        /// Words of two characters or more, as in scikit-learn
        Words = "words",
        /// As the Greek Legal Code paper's code: Greek tokens but for stop words, with d for each digit, counted raw
        Glc = "glc",
    }

    /// How an SVM measures the likeness of two documents.
    Kernel {
        Linear = "linear",
        Rbf = "rbf",
    }

    /// What makes a model the best on dev.
    Selection {
        /// Micro-F1, averaged over the levels for topics; for a masked LM, the loss
        Score = "score",
        Loss = "loss",
    }

    /// Where a model runs.
    DeviceChoice {
        Auto = "auto",
        Cpu = "cpu",
        Cuda = "cuda",
    }

    /// The number format of matrix products and activations. Weights and sums are always f32.
    Precision {
        Auto = "auto",
        F32 = "f32",
        Bf16 = "bf16",
        Fp16 = "fp16",
        /// Eight bits in the layers' products, on the CPU; it answers and does not train
        Int8 = "int8",
    }

    /// The encoding of text files that have no byte-order mark.
    Encoding {
        Utf8 = "utf-8",
        Windows1253 = "windows-1253",
        Iso8859_7 = "iso-8859-7",
    }
}

impl Precision {
    pub const INT8_CANNOT_TRAIN: &str =
        "--precision int8 only answers; train in another, and give it to tag, classify, fill or eval";
}

impl TaskKind {
    /// Whether it puts a head of its own on a pretrained model.
    pub fn is_fine_tuning(self) -> bool {
        match self {
            Self::Pretrain => false,
            Self::Ner | Self::Topics => true,
        }
    }
}

impl Size {
    /// Base and large are the published ones.
    pub fn layers_and_width(self, kind: EncoderKind) -> (usize, usize) {
        match (self, kind) {
            (Self::Tiny, _) => (2, 64),
            (Self::Small, _) => (4, 256),
            (Self::Base, EncoderKind::Roberta) => (12, 768),
            (Self::Base, EncoderKind::Modernbert) => (22, 768),
            (Self::Large, EncoderKind::Roberta) => (24, 1024),
            (Self::Large, EncoderKind::Modernbert) => (28, 1024),
        }
    }

    pub fn vocabulary(self) -> usize {
        match self {
            Self::Tiny => 2048,
            Self::Small => 16_384,
            Self::Base | Self::Large => 50_264,
        }
    }

    /// The size whose defaults suit a model of this width.
    pub fn nearest(width: usize) -> Self {
        match width {
            ..128 => Self::Tiny,
            128..512 => Self::Small,
            512..1024 => Self::Base,
            _ => Self::Large,
        }
    }
}

/// Positive numbers: `3,1` as a flag, `[3, 1]` in TOML.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights(pub Vec<f64>);

impl std::str::FromStr for Weights {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split(',').map(|number| number.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

/// `a,b` as a flag, `["a", "b"]` in TOML.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paths(pub Vec<std::path::PathBuf>);

impl std::str::FromStr for Paths {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.split(',').map(|path| path.trim().into()).collect()))
    }
}
