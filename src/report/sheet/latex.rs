//! Tables in LaTeX, with booktabs' rules.

use unicode_normalization::UnicodeNormalization;

use super::Sheet;
use crate::display::printable;
use crate::report::table::Align;

/// What comes before a report's tables. It sets Greek under pdfLaTeX, XeLaTeX and LuaLaTeX.
pub const PREAMBLE: &str = r"\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{booktabs,graphicx,iftex,longtable}
\ifPDFTeX
  \usepackage[LGR,T1]{fontenc}
  \usepackage{textalpha}
\else
  \usepackage{fontspec}
  \setmainfont{DejaVuSerif.ttf}[BoldFont=DejaVuSerif-Bold.ttf]
\fi
\setlength{\parindent}{0pt}
\begin{document}
";

/// A table with more rows than fit a page is not scaled to the line, and breaks over pages instead.
const ROWS_TO_A_PAGE: usize = 45;

/// Text that is set as it is: never a command, an optional argument or a ligature.
pub fn text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '`' => r"\textasciigrave{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        '[' | ']' | '*' => format!("{{{letter}}}"),
        _ => letter.into(),
    };
    let escaped: String = printable(text).nfc().map(escape).collect();
    escaped.replace("--", "-{}-").replace("--", "-{}-")
}

pub fn table(sheet: &Sheet) -> String {
    let line = |cells: Vec<String>| format!("{} \\\\\n", cells.join(" & "));
    let mut head = String::new();
    if sheet.columns.iter().any(|column| !column.group.is_empty()) {
        let (mut groups, mut rules, mut last) = (Vec::new(), String::new(), 0);
        for group in sheet.columns.chunk_by(|one, next| one.group == next.group) {
            groups.push(format!("\\multicolumn{{{}}}{{c}}{{{}}}", group.len(), text(&group[0].group)));
            if !group[0].group.is_empty() {
                rules += &format!("\\cmidrule(lr){{{}-{}}}", last + 1, last + group.len());
            }
            last += group.len();
        }
        head = format!("{}{rules}\n", line(groups));
    }
    head += &line(sheet.columns.iter().map(|column| text(&column.title)).collect());
    let row = |row: &Vec<super::Cell>| {
        line(row.iter().map(|cell| cell.show(text, r"$\pm$", |mean| format!("\\textbf{{{mean}}}"))).collect())
    };
    let blocks: Vec<String> = sheet.blocks.iter().map(|block| block.iter().map(row).collect()).collect();
    let aligns: String = sheet.aligns().into_iter().map(|align| if align == Align::Left { 'l' } else { 'r' }).collect();
    let (caption, body) = (text(&sheet.caption), blocks.join("\\midrule\n"));
    if sheet.rows().count() > ROWS_TO_A_PAGE {
        return format!(
            "{{\\scriptsize\n\\begin{{longtable}}{{{aligns}}}\n\\caption{{{caption}}} \\\\\n\
             \\toprule\n{head}\\midrule\n\\endhead\n{body}\\bottomrule\n\\end{{longtable}}}}\n"
        );
    }
    format!(
        "\\begin{{table}}[!htbp]\n\\centering\n\
         \\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n\
         \\begin{{tabular}}{{{aligns}}}\n\\toprule\n{head}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}}}\n\
         \\caption{{{caption}}}\n\\end{{table}}\n"
    )
}

pub fn figure(name: &str) -> String {
    let picture = format!("\\includegraphics[width=\\linewidth,height=0.9\\textheight,keepaspectratio]{{{name}.png}}");
    format!("\\begin{{figure}}[!htbp]\n\\centering\n{picture}\n\\end{{figure}}\n")
}
