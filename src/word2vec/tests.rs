use std::collections::BTreeSet;

use super::examples::{chances, draw};
use super::noise::Noise;
use super::*;
use crate::data::corpus::Corpus;
use crate::settings::Encoding;

const SMALL: Options = Options {
    method: Method::Cbow,
    width: 20,
    window: 2,
    min_count: 1,
    negatives: 5,
    subsample: 0.0,
    epochs: 5,
    lr: 0.025,
    seed: 1,
};

fn corpus(documents: &[impl AsRef<str>], min_count: u64) -> WordIds {
    let lines = documents.iter().map(|text| format!("{}\n", serde_json::json!({ "text": text.as_ref() })));
    let folder = crate::data::fixtures::folder(&[("a.jsonl", String::from_iter(lines))]);
    let corpus = Corpus::open(&[folder.path().into()], Encoding::Utf8).unwrap();
    WordIds::new(&corpus, min_count, folder.path(), &|_, _| Ok(())).unwrap()
}

/// Documents of ten words, each all from `α0` to `α9` or all from `β0` to `β9`.
fn two_topics() -> Vec<String> {
    let word = |at: u64| format!("{}{} ", ["α", "β"][at as usize / 10 % 2], Key::default().with(at).below(10));
    (0..1000).map(|document| (10 * document..10 * document + 10).map(word).collect()).collect()
}

#[test]
fn words_are_folded_counted_and_numbered_from_the_commonest() {
    let mut ids = corpus(&["Ο ΝΌΜΟΣ, ο νόμος και", &format!("νομος {}", "α".repeat(3000))], 2);
    assert_eq!((ids.words.join(" "), &ids.counts[..]), ("νομοσ ο".into(), &[3, 2][..]));
    assert_eq!((ids.total, ids.overlong, ids.stretches()), (6, 1, 1));
    assert_eq!(ids.stretch(0).unwrap(), [1, 0, 1, 0, WordIds::END_OF_DOCUMENT, 0, WordIds::END_OF_DOCUMENT]);
}

#[test]
fn neighbours_are_within_the_window_and_the_document() {
    for method in [Method::Cbow, Method::SkipGram] {
        let (mut ids, mut pairs) = (corpus(&["α β γ δ", "ε", "ζ η"], 1), BTreeSet::new());
        let (words, options) = (ids.words.clone(), Options { method, epochs: 30, ..SMALL });
        draw(&mut ids, &options, &|_, _| Ok(()), |batch| {
            let mut rows = &batch.rows[..];
            for example in batch.each {
                let [inputs, targets] = [example.inputs, example.targets].map(|n| rows.split_off(..n.into()).unwrap());
                assert!(!targets[1..].contains(&targets[0]));
                let word = &words[targets[0] as usize - words.len()];
                pairs.extend(inputs.iter().map(|&input| format!("{word}{}", words[input as usize])));
            }
            Ok(())
        })
        .unwrap();
        assert_eq!(Vec::from_iter(pairs).join(" "), "αβ αγ βα βγ βδ γα γβ γδ δβ δγ ζη ηζ");
    }
}

#[test]
fn words_are_drawn_and_thinned_out_by_word2vec_s_formulas() {
    let (noise, mut drawn) = (Noise::new(&[10_000, 625, 16, 16, 1]), [0.0f64; 5]);
    (0..114_200).for_each(|index| drawn[noise.draw(Key::default().with(index)) as usize] += 1.0);
    for (drawn, expected) in drawn.into_iter().zip([100_000.0f64, 12_500.0, 800.0, 800.0, 100.0]) {
        assert!((drawn - expected).abs() < 4.0 * expected.sqrt(), "{drawn} for {expected}");
    }
    let percent = |subsample| Vec::from_iter(chances(&[900, 90, 10], subsample).iter().map(|c| c / (u32::MAX / 100)));
    assert_eq!((percent(0.01), percent(0.0)), (vec![11, 44, 100], vec![100; 3]));
}

#[test]
fn words_of_one_topic_end_up_nearer_than_any_of_two() {
    for method in [Method::Cbow, Method::SkipGram] {
        let vectors = train(corpus(&two_topics(), 1), &Options { method, ..SMALL }, &|_, _| Ok(())).unwrap();
        let dot = |left: &[f32], right: &[f32]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f32>();
        for ((first, left), (second, right)) in vectors.rows().flat_map(|row| vectors.rows().map(move |to| (row, to))) {
            let cosine = dot(left, right) / (dot(left, left) * dot(right, right)).sqrt();
            assert_eq!(cosine > 0.7, first[..2] == second[..2], "{first} and {second}: {cosine}");
        }
    }
}

#[test]
fn a_corpus_with_nothing_to_learn_is_refused() {
    let error = |documents: &[&str]| train(corpus(documents, 1), &SMALL, &|_, _| Ok(())).unwrap_err().to_string();
    assert!(error(&["α α α"]).contains("fewer than two words"));
    assert!(error(&["α", "β"]).contains("no two words of a document"));
}
