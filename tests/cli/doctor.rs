use serde_json::json;

use crate::lab::{Lab, TINY};

#[test]
fn a_build_without_cuda_says_how_to_get_one_with_it() {
    let lab = Lab::new();
    let report = lab.json("doctor");
    assert_eq!((&report["cuda_build"], &report["gpu"], &report["checks"]), (&json!(false), &json!(null), &json!([])));
    assert!(report["cpu"].as_str().unwrap().starts_with("cpu ("));
    assert!(lab.run("doctor", 0).0.contains("cargo build --release --features cuda"));

    lab.refuses(&format!("{TINY} --device cuda"), 1, "cargo build --release --features cuda");
    lab.refuses("fill 'Ο <mask> ισχύει' --device cuda", 1, "no CUDA support");
    assert!(lab.list("sessions").is_empty());
}
