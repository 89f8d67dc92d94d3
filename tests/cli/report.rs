use crate::lab::{DEV, Lab, TINY};

fn text(lab: &Lab, name: &str) -> String {
    String::from_utf8(lab.read(name)).unwrap()
}

#[test]
fn a_run_s_curves_and_numbers_are_written() {
    let lab = Lab::new();
    let result = lab.json(&format!("{TINY} --steps 20 --eval-every 10 --name Νόμοι"));
    assert!(lab.json("report Νόμοι")["report"].as_str().unwrap().ends_with("sessions/Νόμοι/report"));
    let file = |name: &str| text(&lab, &format!("sessions/Νόμοι/report/{name}"));

    let svg = file("curves.svg");
    for label in ["Νόμοι: loss", "top-5", "best model", "learning rate"] {
        assert!(svg.contains(&format!("<title>{label}</title>")), "{label}");
    }
    assert!(lab.read("sessions/Νόμοι/report/curves.png").starts_with(b"\x89PNG"));
    let (steps, last) = (file("steps.csv"), lab.events("Νόμοι", "step").pop().unwrap());
    assert!(steps.lines().count() == 21 && steps.contains(&format!("\n20,{},", last["loss"])), "{steps}");
    assert!(file("evaluations.csv").contains(&format!(",true,{},", result["dev"]["loss"])));

    // A run that died before its first step, in the middle of a line.
    lab.write("sessions/Νόμοι/events.jsonl", "{\"opened\":{\"format\":1,\"time\":1}}\n{\"step\":{\"st");
    lab.json("report Νόμοι --out empty");
    assert_eq!(text(&lab, "empty/steps.csv").lines().count(), 1);
    lab.refuses("report Νόμοι --out corpus.txt", 1, "corpus.txt exists");
    lab.refuses("report Νόμος", 1, "the nearest is `Νόμοι`");
}

#[test]
fn runs_stand_side_by_side_with_the_best_in_bold() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    lab.json("train ner ner --model parent --name a_1 --steps 1 --lr 0");
    lab.json("train ner ner --model parent --name b --eval-every 500");
    lab.refuses("report a_1 b --split test", 1, "no test split");

    lab.write("ner/test.conll", DEV.replace("-ORG", "-=Ο|Ρ%Γ"));
    let f1 = lab.json("eval ner --split test --model b")["micro"]["f1"].as_f64().unwrap();
    lab.json("report a_1 b --split test --out out");
    let markdown = text(&lab, "out/report.md");
    let micro = markdown.lines().find(|line| line.starts_with("| micro")).unwrap();
    assert!(micro.ends_with(&format!("| **{:.1}** |", 100.0 * f1)) && micro.matches("**").count() == 2, "{markdown}");
    assert!(markdown.contains(r"| a\_1 F1 |") && markdown.contains(r"| =Ο\|Ρ%Γ"), "{markdown}");
    let (latex, csv) = (text(&lab, "out/entities.tex"), text(&lab, "out/entities.csv"));
    assert!(latex.contains(&format!("\\textbf{{{:.1}}}", 100.0 * f1)) && latex.contains(r"=Ο\textbar{}Ρ\%Γ"));
    assert!(csv.contains(&format!(",{f1},true\n")) && csv.contains("\n'=Ο|Ρ%Γ"), "{csv}");
    assert_eq!(lab.list("out/runs"), ["a_1", "b"]);
}
