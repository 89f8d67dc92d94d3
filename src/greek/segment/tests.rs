use proptest::prelude::*;

use super::sentences;

/// Words with a space between them, and sentences with a bar.
fn cut(text: &str) -> String {
    let words = |sentence: Vec<_>| sentence.into_iter().map(|word| &text[word]).collect::<Vec<&str>>().join(" ");
    sentences(text).into_iter().map(words).collect::<Vec<_>>().join(" | ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(cut(text), *expected);
    }
}

#[test]
fn marks_are_words_of_their_own() {
    check(&[
        ("του ν. 3242/2004 «Ρυθμίσεις…» (Α΄ 102), όπως", "του ν. 3242/2004 « Ρυθμίσεις … » ( Α΄ 102 ) , όπως"),
        ("**Άρθρο 1** και _άλλα_", "** Άρθρο 1 ** και _ άλλα _"),
        ("Αθήνα,Πάτρα 10%", "Αθήνα , Πάτρα 10 %"),
        ("ο όρος 'φορέας' κατ' αρχήν", "ο όρος ' φορέας ' κατ' αρχήν"),
        (" \n ", ""),
    ]);
}

#[test]
fn references_and_abbreviations_stay_whole_and_end_no_sentence() {
    for text in [
        "1. Το Π.Δ. 63/2005 και η ΥΠ’ ΑΡΙΘ. 2 απόφαση της Δ/νσης",
        "με αριθ. πρωτ. Δ8/Φ36.2/9966/7.8.2000 κατά την παρ. 2 του Ν. Μαγνησίας",
        "υπ’αριθμ. Υ12 ΦΕΚ 87/τ.Α΄/7−6−2010 για 40.000,50 τ.μ. σε 1:5.000",
        "οι Κ. Παπαδόπουλος και Γεωργ. Νικολάου και ΔΗΜ. ΑΛΕΞΙΟΥ της Ε.Υ.Δ.Α.Π. Α.Ε. Αθηνών",
        "στ. Η εγκύκλιος ΠΟΛ. 1010 και η παράγρ. Β του ΄Αρθρου",
        "νομο\u{ad}θεσι\u{301}α\u{301} πα\u{ad}ρ. Α ΕΦΗΜΕΡΙ\u{2206}Α Π.\u{2206}. Α’ Α' Α´ Α\u{374}",
    ] {
        assert_eq!(cut(text), text);
    }
}

#[test]
fn sentences_end_at_stops() {
    check(&[
        ("του ν. 4249/2014. Η ισχύς αρχίζει.", "του ν. 4249/2014 . | Η ισχύς αρχίζει ."),
        ("στο άρθρο 5. 2. Στο Ισραήλ. Στον ΟΤΑ. β) Τέλος", "στο άρθρο 5 . | 2. Στο Ισραήλ . | Στον ΟΤΑ . | β ) Τέλος"),
        (
            "Έχοντας υπόψη: 1. α. Τον νόμο (Α΄ 98). Τι; Αυτό",
            "Έχοντας υπόψη : | 1. α. Τον νόμο ( Α΄ 98 ) . | Τι ; | Αυτό",
        ),
        ("ως εξής: «3. Ισχύει.» Το ποσό: 5 ευρώ", "ως εξής : | « 3. Ισχύει . » | Το ποσό : 5 ευρώ"),
        ("της Α.Ε.. Στο www.et.gr. Τέλος", "της Α.Ε. . | Στο www.et.gr . | Τέλος"),
        ("oil etc. of the `matter` or matter. κατά", "oil etc. of the ` matter ` or matter . | κατά"),
        ("ΦΕΚ 247/Α. Ο νόμος ισχύει. το άρθρο", "ΦΕΚ 247/Α . | Ο νόμος ισχύει . | το άρθρο"),
    ]);
}

#[test]
fn blank_lines_and_headings_end_sentences_but_wrapping_does_not() {
    for end in ["\n", "\r\n", "\r"] {
        let text = "# Σκοπός\nΤο Υπουργείο\nΕξωτερικών\n \nΤου άρθρου\n5. Όροι\n1. Πρώτος";
        let expected = "# Σκοπός | Το Υπουργείο Εξωτερικών | Του άρθρου 5 . | Όροι 1. Πρώτος";
        assert_eq!(cut(&text.replace('\n', end)), expected);
    }
}

#[test]
fn long_runs_take_linear_time() {
    for (unit, words) in [("α.", 1), (". ", 50_000), ("(", 50_000), ("α. ", 50_000), ("\u{301}", 1)] {
        assert_eq!(sentences(&unit.repeat(50_000)).concat().len(), words);
    }
}

proptest! {
    #![proptest_config(crate::data::fixtures::seeded(256))]

    #[test]
    fn the_words_are_the_text_without_its_white_space(text in "([αΝρ1.]|[ \n\r.,:«»()'’΄#*/\u{ad}\u{301}\u{a0}-]|\\PC){0,60}") {
        let sentences = sentences(&text);
        prop_assert!(sentences.iter().all(|sentence| !sentence.is_empty()));
        let words = sentences.concat();
        prop_assert!(words.iter().all(|word| !word.is_empty()));
        prop_assert!(words.windows(2).all(|pair| pair[0].end <= pair[1].start));
        let joined: String = words.into_iter().map(|word| &text[word]).collect();
        prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
    }
}
