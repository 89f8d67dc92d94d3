//! The division of an act into its articles.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// With Markdown's marks before it, and the numeral sign that old fonts set before a capital as its accent.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let ordinal = r"(?i:(?:μ[οό]νο|πρ[ωώ]το|δε[υύ]τερο|τρ[ιί]το|τ[εέ]ταρτο|π[εέ]μπτο|[εέ]κτο|[εέ]βδομο|[οό]γδοο|[εέ]νατο|\p{Greek}*δ[εέ]κατο|\p{Greek}+οστ[οό])ν? ?){1,3}";
    let number = format!(r"(\d{{1,4}}(?: ?[Α-ΩA-Zα-ω]{{1,2}}\b)??|{ordinal})");
    pattern(&format!(
        r"^[#* \t]*['΄’]?[ΆΑA]\x{{301}}?(?:ρθρο|ΡΘΡΟ)[νΝ]?\s+{number}(?:ον?)?['΄’]?\.?[* \t\r]*(?:$|[:–—-] *\p{{Lu}}| \p{{Lu}}\p{{Ll}}{{2}}[^.]{{0,200}}$)"
    ))
});
/// What follows an act's last article.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^[#* ]*(?:Παραγγέλλο\w+ τη|Στ\w+ (?:\w+ )?Υπουργ.{0,200}αναθέτου?με|Αθήνα[ι]?, \d{1,2} \p{Greek}+ \d{4}|(?:ΝΟΜΟΣ|NOMOΣ|ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ) ΥΠ)",
    )
});
static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^[#* ]*(?:(?:ΑΠΟ ΤΟ )?ΕΘΝΙΚΟ ΤΥΠΟΓΡΑΦΕΙΟ\b|ΤΙΜΕΣ ΠΩΛΗΣΗΣ ΦΥΛΛΩΝ)|Το Εθνικό Τυπογραφείο αποτελεί δημόσια υπηρεσία|ΕΘΝΙΚΟ ΤΥΠΟΓΡΑΦΕΙΟ\s+(?:ΕΦΗΜΕΡΙ|ΕΤΗΣΙΕΣ|ΚΑΠΟΔΙΣΤΡΙΟΥ|1\. ΦΥΛΛΟ)",
    )
});
/// The longest notice is the price list of the 2000s.
const NOTICE_BYTES: usize = 16_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Article {
    /// As its heading writes it: `5`, `29Α` or `πρώτο`.
    pub number: String,
    /// From its heading on.
    pub bytes: Range<usize>,
}

/// The number of the article that a line is the heading of.
pub fn heading(line: &str) -> Option<&str> {
    Some(HEADING.captures(line)?.get(1)?.as_str().trim())
}

/// An issue of the Gazette without the National Printing House's notice at its end.
pub fn without_notice(text: &str) -> &str {
    let tail = text.floor_char_boundary(text.len().saturating_sub(NOTICE_BYTES));
    let is_notice = |start: &usize| {
        *start > 0 && ["ΦΕΚ", "Φ.Ε.Κ", "et.gr", "ΚΑΠΟΔΙΣΤΡΙΟΥ"].iter().any(|sign| text[*start..].contains(sign))
    };
    // An act about the Printing House goes on with more articles.
    let has_no_article = |start: &usize| text[*start..].lines().all(|line| heading(line).is_none());
    let mut starts = NOTICE.find_iter(&text[tail..]).map(|found| tail + found.start()).filter(is_notice);
    &text[..starts.find(has_no_article).unwrap_or(text.len())]
}

/// A text's own articles. Those that an amendment quotes, which break the count, stay inside the amending one.
pub fn articles(text: &str) -> Vec<Article> {
    let text = without_notice(text);
    let lines = text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    let headings = Vec::from_iter(lines.filter_map(|(start, line)| Some((start, heading(line.trim_end())?))));
    let count =
        |index: usize| headings.get(index)?.1.trim_end_matches(|it: char| !it.is_ascii_digit()).parse::<u32>().ok();
    let (mut articles, mut last) = (Vec::<Article>::new(), None);
    for (index, &(start, number)) in headings.iter().enumerate() {
        if let (Some(last), Some(own)) = (last, count(index)) {
            let is_next = |own: Option<u32>| own == Some(last + 1);
            let adds_letter = own == last && !number.ends_with(|it: char| it.is_ascii_digit());
            // The count starts again with each act, and jumps where articles are repealed or left out.
            let resumes_later = (index + 1..index + 60).map(count).take_while(|later| *later != Some(1)).any(is_next);
            let follows_closing =
                articles.last().is_some_and(|article| CLOSING.is_match(&text[article.bytes.start..start]));
            if !is_next(Some(own)) && !adds_letter && !follows_closing && resumes_later {
                continue;
            }
        }
        last = count(index);
        articles.last_mut().into_iter().for_each(|article| article.bytes.end = start);
        articles.push(Article { number: number.into(), bytes: start..text.len() });
    }
    for Article { bytes, .. } in &mut articles {
        let own = &text[bytes.clone()];
        bytes.end = bytes.start + own[..CLOSING.find(own).map_or(own.len(), |found| found.start())].trim_end().len();
    }
    // The lines of a table of contents have no text under them, and the real articles come later.
    let is_bare = |article: &Article| {
        text[article.bytes.clone()]
            .lines()
            .skip(1)
            .all(|line| !line.contains(char::is_lowercase) || !line.contains(['.', ':']))
    };
    let last_starts: HashMap<_, _> = articles.iter().map(|it| (it.number.clone(), it.bytes.start)).collect();
    articles.retain(|it| last_starts[&it.number] == it.bytes.start || !is_bare(it));
    articles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_articles_signatures_and_the_printer_s_notice_are_no_articles() {
        let text = "ΝΟΜΟΣ ΥΠ’ ΑΡΙΘΜ. 1\n\n## Άρθρο 1\nΣκοπός\n\nΆρθρο 5 του ν. 1/2000 ισχύει.\n\nΑΡΘΡΟ 2 - Τροποποιήσεις\n\
                    «Άρθρο 17\nΝέο.\n\nΆρθρο 18\nΝέο.»\n\n**Άρθρο 2Α**\r\nΈνα.\n\n΄Αρθρο 3ο\nΤέλος.\n\nΑθήνα, 3 Μαΐου 2020\n\n\
                    Άρθρο δέκατο πρώτο\nΆλλο.\n\nΕΘΝΙΚΟ ΤΥΠΟΓΡΑΦΕΙΟ\nΤα ΦΕΚ διατίθενται δωρεάν.";
        let found = articles(text);
        assert_eq!(Vec::from_iter(found.iter().map(|it| &*it.number)), ["1", "2", "2Α", "3", "δέκατο πρώτο"]);
        assert!(text[found[1].bytes.clone()].ends_with("Νέο.»"));
        assert_eq!(
            [3, 4].map(|index| &text[found[index].bytes.clone()]),
            ["΄Αρθρο 3ο\nΤέλος.", "Άρθρο δέκατο πρώτο\nΆλλο."]
        );
    }

    #[test]
    fn a_title_may_share_the_heading_s_line_and_a_table_of_contents_is_passed_over() {
        let text = "Άρθρο 1 Σκοπός\nΆρθρο 2 Ισχύς\n\n##### Άρθρο 1 Σκοπός\nΈνα.\n\nΆρθρο 2\nΙσχύς\nΔύο.";
        assert_eq!(
            Vec::from_iter(articles(text).into_iter().map(|it| &text[it.bytes])),
            ["##### Άρθρο 1 Σκοπός\nΈνα.", "Άρθρο 2\nΙσχύς\nΔύο."]
        );
    }

    #[test]
    fn the_notice_may_start_in_the_middle_of_a_line() {
        for notice in
            ["Το Εθνικό Τυπογραφείο αποτελεί δημόσια υπηρεσία. Τα ΦΕΚ", "ΕΘΝΙΚΟ ΤΥΠΟΓΡΑΦΕΙΟ ΕΦΗΜΕΡΙΣ ΤΗΣ Φ.Ε.Κ."]
        {
            assert_eq!(without_notice(&format!("Άρθρο 1\nΙσχύει. {notice}")), "Άρθρο 1\nΙσχύει. ");
        }
    }

    #[test]
    fn an_act_about_the_printing_house_is_kept_whole() {
        let text = "Άρθρο 1\n\nΤο Εθνικό Τυπογραφείο αποτελεί δημόσια υπηρεσία που εκδίδει τα ΦΕΚ.\n\nΆρθρο 2\nΙσχύς.";
        assert_eq!(without_notice(text), text);
    }
}
