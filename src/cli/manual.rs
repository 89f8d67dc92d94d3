//! What is made from the command line's own definition: examples in `--help`, completions and man pages.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use crate::data::output::{self, Existing};

/// Each is shown under the command that it starts with.
const EXAMPLES: &[&str] = &[
    "demo",
    "demo --topics",
    "tokenizer train gazette --out legal-tokenizer",
    "vectors gazette --out gazette.bin",
    "pretrain gazette/train --dev gazette/dev --size small --name legal",
    "pretrain gazette --model FacebookAI/xlm-roberta-base --vocab-size 30000",
    "train ner greek-legal-ner --name tagger",
    "train ner greek-legal-ner --model FacebookAI/xlm-roberta-base --detach",
    "train topics glc --method svm",
    "train topics glc --method blend",
    "train topics glc --method bigru-att --vectors gazette.bin",
    "train topics glc --level volume --model FacebookAI/xlm-roberta-base",
    "distill gazette --teacher large-tagger --name small-tagger",
    "review greek-legal-ner --model tagger",
    "review greek-legal-ner --model tagger --split train",
    "review new-laws --model tagger",
    "compare tagger-corrected-1 tagger",
    "sweep search.toml",
    "sweep thesis-ner greek-legal-ner --models starter",
    "tokenize 'του ν. 4412/2016 (Α΄ 147)'",
    "fill 'Με απόφαση του <mask> Οικονομικών'",
    "tag law.txt --model ner-1",
    "classify law.txt --model topics-1",
    "classify law.pdf --model topics-1 --by article --explain --out topics.html",
    "text law.pdf",
    "cite laws/ --out citations.csv",
    "open law.pdf",
    "eval greek-legal-ner --model ner-1 --split test",
    "score gold.conll found.conll",
    "runs --json",
    "attach ner-1",
    "pause ner-1",
    "stop ner-1",
    "resume ner-1 --detach",
    "report ner-1 ner-2 --split test --out paper/tables",
    "export ner-1 --half --out tagger",
    "data fetch glc",
    "data stats glc",
    "data convert annotated/ train.conll",
    "data convert greek-legal-ner spans/ --to spans",
    "data convert acts.xlsx acts.jsonl",
    "data convert mixed/ clean/ --to utf-8 --encoding windows-1253",
    "data curate volumes/ --out my-glc --full-texts gazette",
    "bench",
    "bench pretrain --size base --batch 2 --seq-len 512",
    "doctor",
    "completions bash > ~/.local/share/bash-completion/completions/nomolab",
    "man | man -l -",
    "man --out ~/.local/share/man/man1",
];

/// Adds its examples to the help of each command below `command`, which is typed as `path`.
pub fn with_examples(command: Command, path: &str) -> Command {
    if command.has_subcommands() {
        return command.mut_subcommands(|inner| {
            let path = format!("{path}{} ", inner.get_name());
            with_examples(inner, &path)
        });
    }
    let own = EXAMPLES.iter().filter(|example| format!("{example} ").starts_with(path));
    let examples: String = own.map(|example| format!("\n  nomolab {example}")).collect();
    let rest = command.get_after_help().map(|rest| format!("\n\n{rest}")).unwrap_or_default();
    command.after_help(format!("Examples:{examples}{rest}"))
}

pub fn completions(mut command: Command, shell: Shell) -> Result<()> {
    // The library would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "nomolab", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn man(command: Command, out: Option<&Path>) -> Result<()> {
    let Some(folder) = out else { return Ok(clap_mangen::Man::new(command).render(&mut io::stdout())?) };
    output::write(folder, Existing::Earlier("man"), |new| {
        let written = fs::create_dir(new).and_then(|()| clap_mangen::generate_to(command, new));
        written.with_context(|| format!("cannot write to {}", folder.display()))
    })
}

#[cfg(test)]
mod tests {
    use super::super::arguments::Arguments;
    use super::*;

    fn leaves(command: &Command) -> Vec<&Command> {
        if command.has_subcommands() { command.get_subcommands().flat_map(leaves).collect() } else { vec![command] }
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for leaf in leaves(&Arguments::definition()).into_iter().filter(|leaf| !leaf.is_hide_set()) {
            assert!(leaf.get_after_help().unwrap().to_string().contains("\n  nomolab "), "{}", leaf.get_name());
        }
        for example in EXAMPLES {
            let mut words = vec!["nomolab"];
            for (index, part) in example.split('\'').enumerate() {
                words.extend(if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
            }
            let words = words.into_iter().take_while(|word| !["|", ">"].contains(word));
            Arguments::definition().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
