//! The text that a browser shows of an HTML page.

use std::sync::LazyLock;

use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use regex::bytes::Regex;

use crate::greek::letters::raised;

/// Those that must be closed, so that it is sure where a hidden one ends.
const CONTAINERS: [&[u8]; 6] = [b"div", b"span", b"section", b"table", b"ul", b"a"];
const UNSHOWN: [&str; 8] = ["script", "style", "title", "template", "noscript", "svg", "select", "nav"];
#[rustfmt::skip]
const BLOCKS: [&str; 27] = [
    "p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "dt", "dd", "td", "th", "tr", "table", "caption", "ul", "ol",
    "blockquote", "pre", "section", "article", "header", "footer", "aside", "figcaption", "hr",
];

/// The text of a page that is not UTF-8, in the encoding that it declares.
pub fn decode(bytes: &[u8]) -> Option<String> {
    static DECLARATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i-u)<meta[^>]+charset\s*=\s*["']?([\w-]+)"#).expect("a valid pattern"));
    let encoding = Encoding::for_label(&DECLARATION.captures(bytes)?[1])?;
    Some(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned())
}

pub fn extract(page: &str) -> String {
    let (mut emitter, mut text, mut unshown, mut is_preformatted) =
        (DefaultEmitter::default(), String::new(), 0usize, false);
    // The name of the hidden element that is open, and how deep such elements are nested.
    let (mut hidden, mut is_raised) = (None::<(Vec<u8>, usize)>, false);
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(page, emitter) {
        let (name, opens) = match &token {
            Token::StartTag(tag) if !tag.self_closing || !UNSHOWN.contains(&&*String::from_utf8_lossy(&tag.name)) => {
                (&tag.name, true)
            }
            Token::EndTag(tag) => (&tag.name, false),
            Token::String(content) if unshown == 0 && hidden.is_none() => {
                for letter in String::from_utf8_lossy(content).chars() {
                    if is_preformatted || !letter.is_ascii_whitespace() {
                        text.push(if is_raised { raised(letter) } else { letter });
                    } else if !text.is_empty() && !text.ends_with([' ', '\n']) {
                        text.push(' ');
                    }
                }
                continue;
            }
            _ => continue,
        };
        match (&mut hidden, &token) {
            (Some((own, depth)), _) if own[..] == name[..] => *depth = if opens { *depth + 1 } else { *depth - 1 },
            (None, Token::StartTag(tag))
                if tag.attributes.contains_key(&b"hidden"[..]) && CONTAINERS.contains(&&name[..]) =>
            {
                hidden = Some((name.to_vec(), 1))
            }
            _ => {}
        }
        hidden.take_if(|(_, depth)| *depth == 0);
        match &*String::from_utf8_lossy(name) {
            "sup" => is_raised = opens,
            name if UNSHOWN.contains(&name) => unshown = if opens { unshown + 1 } else { unshown.saturating_sub(1) },
            "br" if unshown == 0 => text.push('\n'),
            name if BLOCKS.contains(&name) => {
                is_preformatted = if name == "pre" { opens } else { is_preformatted };
                text.truncate(text.trim_end().len());
                text += if text.is_empty() { "" } else { "\n\n" };
            }
            _ => {}
        }
    }
    text.trim_end().to_owned()
}
