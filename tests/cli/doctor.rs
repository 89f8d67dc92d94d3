use serde_json::json;

use crate::lab::{Lab, TINY};

#[test]
fn a_build_without_cuda_says_how_to_get_one_with_it() {
    let lab = Lab::new();
    let report = lab.json("doctor --only pool");
    assert_eq!((&report["cuda_build"], &report["gpu"]), (&json!(false), &json!(null)));
    assert!(report["cpu"].as_str().unwrap().starts_with("cpu ("));
    assert!(lab.run("doctor --only pool", 0).0.contains("cargo build --release --features cuda"));

    lab.refuses(&format!("{TINY} --device cuda"), 1, "cargo build --release --features cuda");
    lab.refuses("fill 'Ο <mask> ισχύει' --device cuda", 1, "no CUDA support");
    assert!(lab.list("sessions").is_empty());
}

#[test]
fn every_operation_of_this_cpu_is_compared_with_the_reference() {
    let report = Lab::new().json("doctor");
    let checks = report["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["device"] == "cpu" && check["failure"].is_null()), "{report}");
    let errors =
        checks.iter().filter(|check| check["precision"] == "f32").map(|check| check["error"].as_f64().unwrap());
    let errors = Vec::from_iter(errors);
    assert!(errors.len() == 16 && errors.iter().any(|&error| error > 0.0), "{errors:?}");
}
