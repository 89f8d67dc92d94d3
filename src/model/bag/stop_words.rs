//! Greek function words, in demotic and katharevousa. The list is this project's own, written by a language model.

use std::sync::LazyLock;

use foldhash::HashSet;

const UNINFLECTED: [&str; 6] = [
    // Articles, and those that join ΣΕ.
    "Ο Η ΤΟ ΟΙ ΑΙ ΤΑ ΤΟΥ ΤΗΣ ΤΩΝ ΤΟΝ ΤΗ ΤΗΝ ΤΟΥΣ ΤΙΣ ΤΑΣ ΤΩ ΤΟΙΣ ΤΑΙΣ ΣΤΟ ΣΤΟΝ ΣΤΗ ΣΤΗΝ ΣΤΑ ΣΤΟΥΣ ΣΤΙΣ ΕΝΑΣ ΕΝΑ ΕΝΑΝ \
     ΕΝΟΣ ΜΙΑ ΜΙΑΣ ΜΙΑΝ",
    // Prepositions.
    "ΣΕ ΜΕ ΓΙΑ ΑΠΟ ΠΡΟΣ ΚΑΤΑ ΜΕΤΑ ΠΑΡΑ ΑΝΤΙ ΧΩΡΙΣ ΜΕΧΡΙ ΕΩΣ ΩΣ ΜΕΤΑΞΥ ΕΙΣ ΕΝ ΕΚ ΕΞ ΔΙΑ ΕΠΙ ΠΕΡΙ ΥΠΟ ΥΠΕΡ ΑΝΑ ΠΡΟ ΣΥΝ \
     ΑΝΕΥ ΠΛΗΝ ΕΝΤΟΣ ΕΚΤΟΣ ΛΟΓΩ ΑΠ ΑΦ ΔΙ ΓΙ ΕΠ ΕΦ ΚΑΤ ΚΑΘ ΜΕΤ ΥΠ ΥΦ",
    // Conjunctions and particles.
    "ΚΑΙ ΚΙ ΕΙΤΕ ΟΥΤΕ ΜΗΤΕ ΑΛΛΑ ΟΜΩΣ ΕΝΩ ΑΝ ΕΑΝ ΟΤΑΝ ΑΦΟΥ ΠΡΙΝ ΕΦΟΣΟΝ ΕΠΕΙΔΗ ΔΙΟΤΙ ΓΙΑΤΙ ΩΣΤΕ ΟΤΙ ΠΩΣ ΠΟΥ ΟΠΩΣ ΚΑΘΩΣ \
     ΗΤΟΙ ΔΗΛΑΔΗ ΜΕΝ ΔΕ ΝΑ ΙΝΑ ΘΑ ΑΣ ΔΕΝ ΜΗ ΜΗΝ ΟΥ ΟΧΙ ΝΑΙ",
    // Pronouns.
    "ΕΓΩ ΕΣΥ ΕΜΕΙΣ ΕΣΕΙΣ ΜΟΥ ΣΟΥ ΜΑΣ ΣΑΣ ΗΜΩΝ ΚΑΘΕ ΤΙ ΚΑΤΙ ΤΙΠΟΤΕ ΚΑΝΕΙΣ ΚΑΝΕΝΑ ΚΑΜΙΑ ΟΣΤΙΣ ΗΤΙΣ ΤΑΥΤΑ ΤΑΥΤΗΣ ΤΑΥΤΗΝ",
    // Adverbs.
    "ΕΔΩ ΕΚΕΙ ΟΠΟΥ ΤΩΡΑ ΤΟΤΕ ΟΠΟΤΕ ΠΟΤΕ ΗΔΗ ΑΚΟΜΗ ΕΠΙΣΗΣ ΕΤΣΙ ΜΟΝΟ ΜΟΝΟΝ ΠΟΛΥ ΠΙΟ ΠΛΕΟΝ ΜΕΣΑ ΕΞΩ ΑΝΩ ΚΑΤΩ ΑΝΩΤΕΡΩ \
     ΚΑΤΩΤΕΡΩ ΕΞΗΣ ΕΦΕΞΗΣ ΚΑΤΟΠΙΝ ΜΑΖΙ ΤΥΧΟΝ ΙΔΙΩΣ ΤΟΥΛΑΧΙΣΤΟΝ",
    // Auxiliaries.
    "ΕΙΝΑΙ ΗΤΑΝ ΗΤΟ ΕΧΕΙ ΕΧΟΥΝ ΕΙΧΕ ΕΙΧΑΝ ΠΡΕΠΕΙ ΜΠΟΡΕΙ ΜΠΟΡΟΥΝ",
];
/// Pronouns that take every one of the endings.
const STEMS: &str = "ΑΥΤ ΕΚΕΙΝ ΤΟΥΤ ΟΠΟΙ ΠΟΙ ΚΑΠΟΙ ΤΕΤΟΙ ΟΣ ΤΟΣ ΑΛΛ ΕΤΕΡ ΟΛ ΕΚΑΣΤ ΙΔΙ";
const ENDINGS: &str = "ΟΣ ΟΥ Ο ΟΝ ΟΙ ΩΝ ΟΥΣ Η ΗΣ ΗΝ Α ΑΣ ΑΝ ΕΣ ΑΙ";

/// In capitals, without accents.
pub static STOP_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let inflected = STEMS.split(' ').flat_map(|stem| ENDINGS.split(' ').map(move |ending| format!("{stem}{ending}")));
    UNINFLECTED.iter().flat_map(|words| words.split(' ')).map(String::from).chain(inflected).collect()
});
