//! The settings that train well at each size without tuning.

use super::{
    ALL_LEVELS, Attention, Counted, Decoding, DeviceChoice, Encoding, HeadChoice, Init, Kernel, MAX_SEQUENCE, Masking,
    Method, Precision, Recipe, Selection, Settings, Size, TaskKind, Unlabelled,
};

impl Size {
    pub fn layers(self) -> usize {
        [2, 4, 12, 24][self as usize]
    }

    pub fn width(self) -> usize {
        [64, 256, 768, 1024][self as usize]
    }

    pub fn heads(self) -> usize {
        [2, 4, 12, 16][self as usize]
    }

    pub fn vocabulary(self) -> usize {
        [2048, 16_384, 50_264, 50_264][self as usize]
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

impl Settings {
    /// Lengthens a tagger's default run on little data, which would otherwise end before it has learnt much.
    pub fn lengthen_for(&mut self, words: u64) {
        const LEAST_WORDS_READ: u64 = 120_000;
        const MOST_EPOCHS: u64 = 40;
        let least = LEAST_WORDS_READ.div_ceil(words.max(1)).min(MOST_EPOCHS);
        self.epochs = self.epochs.map(|epochs| epochs.max(least as f64));
    }
}

pub(super) fn for_run(task: TaskKind, method: Method, size: Size, has_model: bool, has_tokenizer: bool) -> Settings {
    let shared = Settings {
        batch: 16,
        accumulate: 1,
        seq_len: MAX_SEQUENCE,
        lr: 0.0,
        warmup: 0.06,
        weight_decay: 0.01,
        beta1: 0.9,
        beta2: 0.98,
        epsilon: 1e-6,
        clip: 1.0,
        dropout: 0.1,
        seed: 1,
        select: Selection::Score,
        keep: 2,
        device: DeviceChoice::Auto,
        precision: Precision::Auto,
        encoding: Encoding::Utf8,
        model: None,
        steps: None,
        epochs: None,
        eval_every: None,
        save_every: None,
        dev: None,
        size: None,
        init: None,
        tokenizer: None,
        vocab_size: None,
        recipe: None,
        mask_rate: None,
        patience: None,
        final_mask_rate: None,
        masking: None,
        weights: None,
        context: None,
        decoding: None,
        unlabelled: None,
        token_dropout: None,
        punctuation: None,
        head: None,
        level: None,
        method: None,
        windows: None,
        name_weight: None,
        text_column: None,
        label_column: None,
        terms: None,
        stem: None,
        title_weight: None,
        ngrams: None,
        features: None,
        min_documents: None,
        kernel: None,
        cost: None,
        max_depth: None,
        min_child_weight: None,
        layers: None,
        units: None,
        word_dropout: None,
        attention: None,
        vectors: None,
        vectors_encoding: None,
    };
    let fine_tuning = Settings { beta2: 0.999, epsilon: 1e-8, ..shared.clone() };
    match task {
        TaskKind::Pretrain => {
            let (batch, accumulate, seq_len, lr, steps) = match size {
                Size::Tiny => (16, 1, 64, 2e-3, 10_000),
                Size::Small => (16, 1, 128, 7e-4, 20_000),
                Size::Base => (8, 32, 512, 4e-4, 100_000),
                Size::Large => (4, 64, 512, 2e-4, 100_000),
            };
            Settings {
                batch,
                accumulate,
                seq_len,
                // A model that has learnt something is nudged, not shaken.
                lr: if has_model { lr / 4.0 } else { lr },
                steps: Some(steps),
                size: (!has_model).then_some(size),
                init: (!has_model).then_some(Init::Local),
                vocab_size: (!has_tokenizer).then_some(size.vocabulary()),
                recipe: (!has_tokenizer).then_some(Recipe::Greek),
                mask_rate: Some(0.15),
                masking: Some(Masking::Tokens),
                ..shared
            }
        }
        TaskKind::Ner => {
            let (batch, lr, epochs) = match size {
                Size::Tiny => (16, 2e-3, 6.0),
                Size::Small => (16, 4e-4, 6.0),
                Size::Base => (8, 5e-5, 4.0),
                Size::Large => (16, 2e-5, 4.0),
            };
            Settings {
                batch,
                lr,
                epochs: Some(epochs),
                warmup: 0.1,
                token_dropout: Some(if size == Size::Small { 0.15 } else { 0.1 }),
                context: Some(0),
                decoding: Some(Decoding::Likely),
                unlabelled: Some(Unlabelled::Keep),
                punctuation: Some(0.5),
                head: Some(HeadChoice::Keep),
                ..fine_tuning
            }
        }
        TaskKind::Topics => topics(method, size, Settings { level: Some(ALL_LEVELS.into()), ..fine_tuning }),
    }
}

fn topics(method: Method, size: Size, base: Settings) -> Settings {
    let base = Settings { method: Some(method), patience: Some(6), ..base };
    let bag = Settings {
        terms: Some(Counted::All),
        stem: Some(5),
        title_weight: Some(4),
        ngrams: Some(3),
        features: Some(400_000),
        min_documents: Some(2),
        ..base.clone()
    };
    match method {
        Method::Encoder => {
            let (batch, lr, epochs) = match size {
                Size::Tiny => (16, 2e-3, 20.0),
                Size::Small => (16, 5e-4, 12.0),
                Size::Base => (8, 5e-5, 12.0),
                Size::Large => (16, 2e-5, 10.0),
            };
            Settings { batch, lr, epochs: Some(epochs), ..base }
        }
        Method::Svm => Settings { kernel: Some(Kernel::Linear), cost: Some(8.0), patience: None, ..bag },
        Method::Xgboost => Settings {
            steps: Some(800),
            lr: 0.3,
            eval_every: Some(5),
            max_depth: Some(2),
            min_child_weight: Some(0.5),
            ..bag
        },
        Method::Blend => {
            let Settings { kernel, cost, .. } = topics(Method::Svm, size, bag.clone());
            Settings { method: Some(method), kernel, cost, ..topics(Method::Xgboost, size, bag) }
        }
        Method::BigruMax | Method::BigruAtt | Method::BigruLwan => Settings {
            lr: 5e-3,
            epochs: Some(12.0),
            dropout: 0.3,
            layers: Some(1),
            units: Some(200),
            word_dropout: Some(0.01),
            attention: Some(Attention::Sum),
            ..base
        },
    }
}
