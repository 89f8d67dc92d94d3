//! The modules import one another only as the table in docs/architecture.md allows.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Each module with its row in the table.
fn rows() -> HashMap<String, usize> {
    let table = include_str!("../docs/architecture.md").lines().skip_while(|line| !line.starts_with("| module"));
    let names = table.take_while(|line| line.starts_with('|')).map(|line| line.split('|').nth(1).unwrap());
    let of_row =
        |(row, names): (usize, &str)| Vec::from_iter(names.split('`').skip(1).step_by(2).map(|it| (it.into(), row)));
    names.enumerate().flat_map(of_row).collect()
}

/// Every use of one module by another, outside tests: the file, its module and the other.
fn imports() -> Vec<(String, String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (path, tests) = (Regex::new(r"crate::([a-z0-9_]+)").unwrap(), Regex::new(r"tests|fixtures|damaged").unwrap());
    let mut found = Vec::new();
    for file in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let module = name.split(['/', '.']).next().unwrap();
        if name.ends_with(".rs") && !tests.is_match(name) && !["lib", "main"].contains(&module) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("mod tests {").next().unwrap();
            found.extend(path.captures_iter(code).map(|used| (name.into(), module.into(), used[1].into())));
        }
    }
    found
}

#[test]
fn a_module_uses_only_those_in_lower_rows() {
    let (rows, imports) = (rows(), imports());
    assert!(imports.len() > 500);
    let wrong = Vec::from_iter(imports.iter().filter(|(_, own, other)| own != other && rows[other] <= rows[own]));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_command_line_and_the_workbench_reach_models_only_through_the_lab() {
    let is_wrong = |(_, own, other): &(String, String, String)| {
        ["python", "cli", "tui"].contains(&&**own) && ["task", "train", "model"].contains(&&**other)
    };
    assert_eq!(Vec::from_iter(imports().into_iter().filter(is_wrong)), []);
}
