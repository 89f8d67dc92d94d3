use serde_json::Value;

use crate::lab::Lab;

fn candidates(filled: &Value, mask: usize) -> &Vec<Value> {
    filled["masks"][mask]["candidates"].as_array().unwrap()
}

#[test]
fn tokens_point_into_the_text_as_given() {
    let tokens = Lab::new().json("tokenize '🙂 και\u{301} του'")["tokens"].as_array().unwrap().clone();
    let described = |token: &Value| format!("{} {}..{}", token["text"].as_str().unwrap(), token["start"], token["end"]);
    assert_eq!(tokens[tokens.len() - 2..].iter().map(described).collect::<Vec<_>>(), ["και 2..6", "του 7..10"]);
}

#[test]
fn a_mask_is_filled_however_it_is_written() {
    let lab = Lab::new();
    let filled = lab.json("fill 'Ο <mask> ισχύει'");
    let scores: Vec<_> = candidates(&filled, 0).iter().map(|candidate| candidate["score"].as_f64().unwrap()).collect();
    assert!(scores.len() == 5 && scores.is_sorted_by(|a, b| a >= b) && scores.iter().sum::<f64>() <= 1.0001);
    assert_eq!(filled["text"], format!("Ο {} ισχύει", candidates(&filled, 0)[0]["text"].as_str().unwrap()));
    for prompt in ["Ο [MASK] ισχύει", "Ο  <mask> ισχύει"] {
        assert_eq!(lab.json(&format!("fill '{prompt}'"))["masks"], filled["masks"]);
    }
    assert_eq!(candidates(&lab.json("fill '<mask> νόμος <mask>' --top 2"), 1).len(), 2);
    lab.refuses("fill 'Ο νόμος ισχύει'", 1, "Ο <mask> ισχύει");
}

#[test]
fn a_mask_deep_in_a_text_is_read_from_its_surroundings() {
    let lab = Lab::new();
    let near = format!("{0} του <mask> {0}", "και οι διατάξεις ".repeat(200));
    let far = format!("{} {near}", "άρθρο πρώτο ".repeat(1000));
    assert_eq!(lab.json(&format!("fill '{far}'"))["masks"], lab.json(&format!("fill '{near}'"))["masks"]);
}

#[test]
fn escape_sequences_in_a_text_reach_no_terminal() {
    let lab = Lab::new();
    for command in ["tokenize", "fill"] {
        let (stdout, _) = lab.run(&format!("{command} '\x1b[2J <mask> \x1b]0;x\x07'"), 0);
        assert!(!stdout.contains(['\x1b', '\x07']), "{stdout:?}");
    }
}

#[test]
fn whole_words_and_several_masks_are_decoded_jointly() {
    let lab = Lab::new();
    // In no order, or a token's position would give it away.
    let phrases =
        ["Η Υπηρεσία Εγκληματολογικών Ερευνών συνεδριάζει . ", "Το Τμήμα Οικονομικών Υποθέσεων αποφασίζει . "];
    lab.write("phrases.txt", (0..800).map(|index| phrases[crate::lab::below(2, index)]).collect::<String>());
    lab.json("tokenizer train corpus.txt --out pieces --vocab-size 2000");
    lab.json("pretrain phrases.txt --size tiny --tokenizer pieces --seq-len 32 --masking words --steps 2500 --precision f32 --name a");
    assert!(lab.json("tokenize Υποθέσεων --model a")["tokens"][1].is_object());

    let word = lab.json("fill 'Το Τμήμα Οικονομικών <word> αποφασίζει .' --model a");
    assert_eq!(word["text"], "Το Τμήμα Οικονομικών Υποθέσεων αποφασίζει .");
    assert!(candidates(&word, 0).iter().all(|word| !word["text"].as_str().unwrap().contains([' ', '<'])));

    let both = lab.json("fill 'Το Τμήμα Οικονομικών <word> αποφασίζει <mask> Η Υπηρεσία' --model a");
    assert_eq!(both["joint"][0]["fillers"], serde_json::json!(["Υποθέσεων", "."]));
    assert_eq!(both["text"], "Το Τμήμα Οικονομικών Υποθέσεων αποφασίζει . Η Υπηρεσία");

    // Either phrase may come next, and the best filling never mixes the two.
    let next = lab.json("fill 'Το Τμήμα Οικονομικών Υποθέσεων αποφασίζει . <mask> <mask> <mask>' --model a");
    let ending = next["text"].as_str().unwrap().split(" . ").last().unwrap();
    assert!(["Το Τμη", "Η Υπηρεσια"].contains(&ending), "{next}");
}

#[test]
fn filled_words_have_their_accents_and_gaps_have_a_limit() {
    let lab = Lab::new();
    let filled = lab.json("fill 'Με απόφαση του <mask> Οικονομικών'");
    let best = &filled["masks"][0]["candidates"][0];
    assert!(best["text"] == "Υπουργού" && best["spelling"] == "Υπουργου", "{best}");
    assert_eq!(filled["text"], "Με απόφαση του Υπουργού Οικονομικών");
    lab.refuses(&format!("fill '{}'", "ο <word> ".repeat(1000)), 1, "the limit is 16");
}
