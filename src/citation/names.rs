//! The codes, treaties and courts that go by a name. Spellings are written as in `terms`.

use super::Kind::{self, Code, Constitution, EuRegulation, EuTreaty, Treaty};

pub struct Named<T = ()> {
    pub kind: T,
    pub id: &'static str,
    /// Its usual abbreviation.
    pub name: &'static str,
    pub spellings: &'static str,
}

const fn named<T>(kind: T, id: &'static str, name: &'static str, spellings: &'static str) -> Named<T> {
    Named { kind, id, name, spellings }
}

/// A code keeps its id through its re-enactments, since a citation does not say which it means.
#[rustfmt::skip]
pub const CODES: &[Named<Kind>] = &[
    named(Constitution, "constitution", "Σύνταγμα", "σ|συντ|συνταγμα|συνταγματοσ|συντοσ"),
    named(Code, "code/civil", "ΑΚ", "ακ|αστκ|αστκωδ|αστικ* κωδι*|αστ κωδι*"),
    named(Code, "code/civil-introductory-law", "ΕισΝΑΚ", "εισνακ|εισν ακ|εισαγωγικ* νομ* του αστικ* κωδι*|εισαγωγικ* νομ* του ακ"),
    named(Code, "code/criminal", "ΠΚ", "πκ|ποινκ|ποινικ* κωδι*|ποιν κωδι*"),
    named(Code, "code/civil-procedure", "ΚΠολΔ", "κπολδ|κπολδικ|κωδπολδικ|κωδι* πολιτικ* δικονομ*|κωδ* πολ δικ*"),
    named(Code, "code/civil-procedure-introductory-law", "ΕισΝΚΠολΔ", "εισνκπολδ|εισν κπολδ|εισαγωγικ* νομ* του κωδι* πολιτικ* δικονομ*"),
    named(Code, "code/criminal-procedure", "ΚΠΔ", "κπδ|κποινδ|κποινδικ|κωδποινδικ|κωδι* ποινικ* δικονομ*|κωδ* ποιν δικ*"),
    named(Code, "code/administrative-court-procedure", "ΚΔΔικ", "κδδ|κδδικ|κδιοικδ|κδιοικδικ|κωδι* διοικητικ* δικονομ*"),
    named(Code, "code/administrative-procedure", "ΚΔΔιαδ", "κδδιαδ|κδδιαδικ|κδιοικδιαδ|κωδι* διοικητικ* διαδικασ*"),
    named(Code, "code/income-tax", "ΚΦΕ", "κφε|κωδι* φορολογ* εισοδημ*"),
    named(Code, "code/tax-procedure", "ΚΦΔ", "κφδ|κωδι* φορολογικ* διαδικασ*"),
    named(Code, "code/tax-court-procedure", "ΚΦορΔ", "κφορδ|κφορδικ|κωδι* φορολογικ* δικονομ*"),
    named(Code, "code/vat", "Κώδικας ΦΠΑ", "κφπα|κωδι* φπα|κωδι* φορ* προστιθεμεν* αξι*"),
    named(Code, "code/books-and-records", "ΚΒΣ", "κβσ|κωδι* βιβλι* και στοιχει*"),
    named(Code, "code/public-revenue-collection", "ΚΕΔΕ", "κωδι* εισπραξ* δημοσι* εσοδ*"),
    named(Code, "code/customs", "Τελωνειακός Κώδικας", "εθνικ* τελωνειακ* κωδι*"),
    named(Code, "code/road-traffic", "ΚΟΚ", "κοκ|κωδι* οδικ* κυκλοφορ*"),
    named(Code, "code/civil-service", "ΥΚ", "υκ|υπαλληλικ* κωδι*"),
    named(Code, "code/municipalities", "ΚΔΚ", "κδκ|δκκ|κωδι* δημων και κοινοτητ*|δημοτικ* και κοινοτικ* κωδι*"),
    named(Code, "code/bankruptcy", "ΠτΚ", "πτκ|πτωχκ|πτωχευτικ* κωδι*"),
    named(Code, "code/military-criminal", "ΣΠΚ", "σπκ|στρατιωτικ* ποινικ* κωδι*"),
    named(Code, "code/private-maritime", "ΚΙΝΔ", "κινδ|κωδι* ιδιωτικ* ναυτικ* δικαι*"),
    named(Code, "code/public-maritime", "ΚΔΝΔ", "κδνδ|κωδι* δημοσι* ναυτικ* δικαι*"),
    named(Code, "code/lawyers", "Κώδικας Δικηγόρων", "κωδι* δικηγορων|κωδι* περι δικηγορων"),
    named(Code, "code/citizenship", "ΚΕΙ", "κωδι* ελληνικ* ιθαγεν*|κωδι* τησ ελληνικ* ιθαγεν*"),
    named(Code, "code/government", "Κώδικας για την Κυβέρνηση", "κωδι* νομοθεσ* για την κυβερνηση και τα κυβερνητικα οργανα|κωδι* για την κυβερνηση και τα κυβερνητικα οργανα"),
    named(EuRegulation, "32016R0679", "Κανονισμός 2016/679", "γκπδ|γενικ* κανονισμ* προστασιασ δεδομενων|γενικ* κανονισμ* για την προστασια δεδομενων"),
    named(EuTreaty, "12002E/TXT", "ΣυνθΕΚ", "συνθεκ|συνθηκ* εκ"),
    named(EuTreaty, "12016E/TXT", "ΣΛΕΕ", "σλεε|συνθηκ* για τη λειτουργια τησ ευρωπαικησ ενωσ*|συνθηκ* λειτουργιασ τησ ευρωπαικησ ενωσ*"),
    named(EuTreaty, "12016M/TXT", "ΣΕΕ", "σεε|συνθηκ* για την ευρωπαικη ενωση"),
    named(EuTreaty, "12016P/TXT", "ΧΘΔΕΕ", "χθδ|χθδεε|χαρτ* θεμελιωδ* δικαιωματ*|χαρτ* των θεμελιωδ* δικαιωματ*"),
    named(Treaty, "treaty/echr", "ΕΣΔΑ", "εσδα|ευρωπαικ* συμβασ* δικαιωματ* του ανθρωπου|ευρωπαικ* συμβασ* των δικαιωματ* του ανθρωπου"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Seat {
    /// There is one such court.
    National,
    /// A city follows its name.
    Local,
    /// The Legal Council of the State, which gives opinions.
    Advisory,
}

#[rustfmt::skip]
pub const COURTS: &[Named<Seat>] = &[
    named(Seat::National, "council-of-state", "ΣτΕ", "στε|σε|ολστε|ολσε|συμβουλι* τησ επικρατειασ|συμβουλι* επικρατειασ"),
    named(Seat::National, "areios-pagos", "ΑΠ", "απ|ολαπ|αρει* παγ*"),
    named(Seat::National, "special-highest-court", "ΑΕΔ", "αεδ|ανωτατ* ειδικ* δικαστηρι*"),
    named(Seat::National, "court-of-audit", "ΕλΣυν", "ελσ|ελσυν|ολελσυν|ελεγκτικ* συνεδρι*"),
    named(Seat::Advisory, "legal-council", "ΝΣΚ", "νσκ|ολνσκ|γνωμνσκ|νομικ* συμβουλι* του κρατουσ"),
    named(Seat::Local, "appeal", "Εφ", "εφ|μεφ|μονεφ|τρεφ|εφετει*"),
    named(Seat::Local, "administrative-appeal", "ΔΕφ", "δεφ|διοικεφ|διοικητικ* εφετει*"),
    named(Seat::Local, "single-judge-first-instance", "ΜΠρ", "μπρ|μονπρ|μονπρωτ|μονομελ* πρωτοδικει*"),
    named(Seat::Local, "multi-judge-first-instance", "ΠΠρ", "ππρ|πολπρ|πολπρωτ|πολυμελ* πρωτοδικει*"),
    named(Seat::Local, "administrative-first-instance", "ΔΠρ", "δπρ|διοικπρ|διοικπρωτ|διοικητικ* πρωτοδικει*"),
    named(Seat::Local, "magistrate", "Ειρ", "ειρ|ειρηνοδικει*"),
];

/// The seats of the courts of appeal. Any other city goes into an id as it is written.
#[rustfmt::skip]
pub const CITIES: &[Named] = &[
    named((), "athens", "Αθ", "αθ|αθην*"),
    named((), "thessaloniki", "Θεσ", "θεσ|θεσσ|θεσσαλ|θεσσαλονικ*|θεσνικησ"),
    named((), "piraeus", "Πειρ", "πειρ|πειραι*"),
    named((), "patras", "Πατρ", "πατρ|πατρων|πατρασ"),
    named((), "larissa", "Λαρ", "λαρ|λαρισ*"),
    named((), "ioannina", "Ιωαν", "ιωαν*"),
    named((), "crete", "Κρ", "κρ|κρητ*"),
    named((), "thrace", "Θρ", "θρ|θρακ*"),
    named((), "dodecanese", "Δωδ", "δωδ|δωδεκαν*"),
    named((), "nafplio", "Ναυπλ", "ναυπλ*"),
    named((), "corfu", "Κερκ", "κερκ*"),
    named((), "lamia", "Λαμ", "λαμ|λαμιασ"),
];
