//! The words and abbreviations that citations are made of.
//!
//! A spelling has no accents or dots. `*` stands for any ending, and `|` parts the spellings of one term. Dots or a
//! slash may come between any two letters, so `κπολδ` is also `Κ.Πολ.Δ.`.

use std::cell::Cell;
use std::sync::LazyLock;

use super::Kind;
use super::folded::{LETTERS, fold, is_greek, is_letter, letter_index};
use super::names::{CITIES, CODES, COURTS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Article,
    Paragraph,
    Case,
    /// Sub-cases, sentences and the like, which are read and not reported.
    Lower,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// With whether the word may stand for several.
    Level(Level, bool),
    Act(Kind),
    /// `Κώδικας` or `διάταγμα` with nothing to say which.
    AnyCode,
    AnyDecree,
    /// An index into its table of names.
    Code(usize),
    Court(usize),
    City(usize),
    /// What may stand beside a court's name: its formation, or `Ολομέλεια`.
    Bench,
    Administrative,
    Decision,
    Opinion,
    /// `κοινή`, as before `απόφαση`.
    Joint,
    Minister,
    /// `ΠΟΛ`, with which the numbers of tax circulars start.
    Circular,
    /// What has a protocol number and is no decision.
    Letter,
    /// Of a treaty.
    Protocol,
    /// Of a code: which edition, and which other country's.
    Edition,
    Foreign,
    Gazette,
    Series,
    /// `αρ.`, which is short for both `άρθρο` and `αριθμός`.
    Ar,
    NumberSign,
    /// `ΕΟΚ` or `ΕΚ`, whose regulations always have their number first.
    Community,
    Union,
    Institution,
    /// The definite article, alone or after `σε`.
    The,
    From,
    And,
    Until,
    Following,
    Same,
    Ordinal(u8),
    OrdinalEnding,
    Month(u8),
}

use Kind::*;
use Level::*;

#[rustfmt::skip]
const TERMS: &[(Term, &str)] = &[
    (Term::Level(Article, false), "αρθρο|αρθρου|αρθρον|αρθρω"),
    (Term::Level(Article, true), "αρθρα|αρθρων|αρθρ|αρθ"),
    (Term::Level(Paragraph, false), "παραγραφο|παραγραφοσ|παραγραφου|παραγραφον"),
    (Term::Level(Paragraph, true), "παρ|παραγρ|παραγ|παραγραφοι|παραγραφων|παραγραφουσ"),
    (Term::Level(Case, true), "περ|περιπτ|περιπτωσ*|στοιχ|στοιχειο|στοιχειου|στοιχειων|στοιχεια|στ"),
    (Term::Level(Lower, true), "υποπερ*|υποπαρ*|εδ|εδαφ*|σημει*|περιοδ*"),
    (Term::Act(Law), "ν|νομ|νομοσ|νομου|νομο|νομον|νομω|νομοι|νομων|νομουσ|κν|κωδ ν|κωδικοποιημεν* νομ*"),
    (Term::Act(EmergencyLaw), "αν|ανν|αναγκ* ν|αναγκ* νομ*|αν νομ*|α νομ*"),
    (Term::Act(PresidentialDecree), "πδ|πδτ*|πδγμ*|πδμα*|πρδ|πρδτ*|πρδγμ*|προεδρ* διαταγμ*|προεδρ* δ*|π διαταγμ*|πρ διαταγμ*|πδιατ*"),
    (Term::Act(LegislativeDecree), "νδ|νδτ*|νδγμ*|νομ* διαταγμ*|νομοθ* δ*|ν διαταγμ*|νδιατ*|νομδ|νομδτ*"),
    (Term::Act(RoyalDecree), "βδ|βδτ*|βδγμ*|βασ* διαταγμ*|βασ δ*|β διαταγμ*|βδιατ*"),
    (Term::Act(LegislativeAct), "πνπ|πραξ* νομοθετ* περιεχομ*"),
    (Term::Act(CabinetAct), "πυσ|πραξ* υπουργ* συμβουλ*|πραξ* του υπουργ* συμβουλ*"),
    (Term::Act(MinisterialDecision), "υα|κυα|αυο|υπουργικ* αποφασ*|υπουργ αποφασ*"),
    (Term::Act(EuRegulation), "καν|κανονισμ*"),
    (Term::Act(EuDirective), "οδ|οδηγι*"),
    (Term::Act(EuFrameworkDecision), "αποφασ* πλαισι*"),
    (Term::Act(EuRecommendation), "συσταση|συστασησ"),
    (Term::AnyCode, "κωδικ*|κωδιξ"),
    (Term::AnyDecree, "διαταγμ*|δτοσ|δγμα*"),
    (Term::Bench, "εα|ολ|ολομ*|μονομελ*|τριμελ*|πενταμελ*|πολυμελ*|επταμελ*"),
    (Term::Administrative, "διοικητικ*|διοικ"),
    (Term::Decision, "αποφ|αποφαση|αποφασησ|αποφασεωσ|αποφασισ|αποφασιν|αποφασεισ|αποφασεων"),
    (Term::Opinion, "γνωμ|γνωμοδ*"),
    (Term::Joint, "κοινη|κοινησ|κοινεσ|κοινων|ομοια|ομοιασ|οριστικ*|τελεσιδικ*"),
    (Term::Minister, "υπουργ*|υφυπουργ*|πρωθυπουργ*|αναπληρωτ* υπουργ*"),
    (Term::Circular, "πολ"),
    (Term::Letter, "εγγραφ*|αιτησ*|εισηγησ*|επιστολ*|εγκυκλι*|βεβαιωσ*"),
    (Term::Protocol, "πρωτοκολλ*|προσθετ* πρωτοκολλ*"),
    (Term::Edition, "νεου|παλαιου|ισχυοντοσ|προισχυσαντοσ|προισχυοντοσ|ελληνικου"),
    (Term::Foreign, "γαλλικ*|γερμανικ*|ιταλικ*|ελβετικ*|αυστριακ*|κυπριακ*|ισπανικ*|βελγικ*|ολλανδικ*|αμερικανικ*"),
    (Term::Gazette, "φεκ"),
    (Term::Series, "τ|τευχ*"),
    (Term::Ar, "αρ"),
    (Term::NumberSign, "αριθ|αριθμ*|υπ αρ|υπ αριθ*|υπαρ|υπαριθ*|με αρ|με αριθ*|υπο στοιχ*|με στοιχ*|αρ πρωτ|αριθ* πρωτ|πρωτ"),
    (Term::Community, "εκ|εοκ|εκαχ|εκαε"),
    (Term::Union, "εε|ευρατομ|δευ|κεππα"),
    (Term::Institution, "συμβουλιου|επιτροπησ|ευρωπαικ*"),
    (Term::The, "ο|η|το|του|τησ|των|τον|την|τη|τα|οι|τισ|τουσ|στο|στον|στη|στην|στα|στισ|στουσ"),
    (Term::From, "απο"),
    (Term::And, "και|κ"),
    (Term::Until, "εωσ|εωσ και|μεχρι|μεχρι και"),
    (Term::Following, "επ|επομ*|και επ|και επομ*"),
    (Term::Same, "ιδιο|ιδιου|ιδια|ιδιασ|αυτου|αυτησ|ωσ ανω|ανω|ανωτερω|παραπανω|πιο πανω|εν λογω|προαναφερ*"),
    (Term::OrdinalEnding, "ησ|ου|ον"),
];

#[rustfmt::skip]
const ORDINALS: [&str; 13] = [
    "μονο|μονου|μονον", "πρωτο|πρωτου|πρωτον|πρωτη|πρωτησ", "δευτερ*", "τριτ*", "τεταρτ*", "πεμπτ*", "εκτο|εκτου|εκτη|εκτησ", "εβδομο*|εβδομη*", "ογδο*", "ενατ*", "δεκατ*",
    "ενδεκατ*", "δωδεκατ*",
];

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "ιαν|ιανουαρ*", "φεβ*", "μαρ|μαρτ|μαρτι*", "απρ|απριλ*", "μαι|μαιο*|μαη", "ιουν*", "ιουλ*", "αυγ*", "σεπ*", "οκτ|οκτω*", "νοε*", "δεκ|δεκεμ*",
];

/// The edges of a node past those of the letters.
const SPACE: usize = LETTERS;
const ENDING: usize = LETTERS + 1;

#[derive(Clone, Copy, Default)]
struct Node {
    /// Zero where there is none.
    next: [u16; LETTERS + 2],
    term: Option<Term>,
}

static TRIE: LazyLock<Vec<Node>> = LazyLock::new(|| {
    let ordinals = (0..).zip(ORDINALS).map(|(number, spellings)| (Term::Ordinal(number), spellings));
    let months = (1..).zip(MONTHS).map(|(number, spellings)| (Term::Month(number), spellings));
    let codes = CODES.iter().enumerate().map(|(index, code)| (Term::Code(index), code.spellings));
    let courts = COURTS.iter().enumerate().map(|(index, court)| (Term::Court(index), court.spellings));
    let cities = CITIES.iter().enumerate().map(|(index, city)| (Term::City(index), city.spellings));
    let mut nodes = vec![Node::default()];
    for (term, spellings) in
        TERMS.iter().copied().chain(ordinals).chain(months).chain(codes).chain(courts).chain(cities)
    {
        for spelling in spellings.split('|') {
            let mut node = 0;
            for character in spelling.chars() {
                let edge = letter_index(fold(character)).unwrap_or(if character == ' ' { SPACE } else { ENDING });
                if nodes[node].next[edge] == 0 {
                    nodes[node].next[edge] = nodes.len() as u16;
                    nodes.push(Node::default());
                }
                node = nodes[node].next[edge].into();
            }
            assert!(nodes[node].term.replace(term).is_none(), "`{spelling}` spells two terms");
        }
    }
    nodes
});

/// The longest term that starts at `at`, and its end. Of two as long, that which is spelt out further wins.
pub fn longest(text: &[u8], at: usize) -> Option<(Term, usize)> {
    let mut search = Search { nodes: &TRIE, text, best: None };
    search.word(0, at);
    search.best
}

/// A term and its end.
type Spelt = Option<(Term, usize)>;

/// The latest answers of [`longest`] for one text. The grammar tries many readings at each word, and most ask for its term.
pub struct Recent([Cell<(usize, Spelt)>; 32]);

impl Recent {
    pub fn new() -> Self {
        Self([const { Cell::new((usize::MAX, None)) }; _])
    }

    #[inline]
    pub fn longest(&self, text: &[u8], at: usize) -> Spelt {
        text.get(at).filter(|&&byte| is_greek(byte))?;
        let slot = &self.0[at % self.0.len()];
        if slot.get().0 != at {
            slot.set((at, longest(text, at)));
        }
        slot.get().1
    }
}

struct Search<'a> {
    nodes: &'a [Node],
    text: &'a [u8],
    best: Option<(Term, usize)>,
}

impl Search<'_> {
    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    /// Follows the word that starts at `start` from `node` on.
    fn word(&mut self, mut node: u16, start: usize) {
        for at in start.. {
            let (Node { next, .. }, byte) = (&self.nodes[usize::from(node)], self.byte(at));
            if next[ENDING] != 0 && at > start {
                let end = (at..).find(|&end| !is_letter(self.byte(end))).unwrap_or(at);
                self.word_end(next[ENDING], start, end);
            }
            if !is_letter(byte) {
                return if at > start {
                    self.word_end(node, start, at)
                };
            }
            node = letter_index(byte).map_or(0, |letter| next[letter]);
            if node == 0 {
                return;
            }
        }
    }

    fn word_end(&mut self, node: u16, start: usize, end: usize) {
        /// A dot after a longer word ends a sentence.
        const LONGEST_ABBREVIATION: usize = 6;
        let Node { next, term } = self.nodes[usize::from(node)];
        let has_dot = self.byte(end) == b'.' && end - start <= LONGEST_ABBREVIATION;
        if let Some(term) = term.filter(|_| self.best.is_none_or(|best| best.1 <= end + usize::from(has_dot))) {
            self.best = Some((term, end + usize::from(has_dot)));
        }
        let is_split = has_dot || self.byte(end) == b'/';
        let after = end + usize::from(is_split || matches!(self.byte(end), b'\'' | b'-'));
        let after = after + usize::from(has_dot && self.byte(after) == b'/');
        let Some(following) = (after..after + 4).find(|&at| !matches!(self.byte(at), b' ' | b'\n' | b'-')) else {
            return;
        };
        if next[SPACE] != 0 {
            self.word(next[SPACE], following);
        }
        if is_split {
            self.word(node, following);
        }
    }
}
