use super::*;
use crate::sweep::describe;

fn sessions() -> Sessions {
    Sessions { folder: "no-sessions".into() }
}

fn read(text: &str, request: SweepRequest) -> Result<Plan> {
    SweepRequest { file: "/lab/x.toml".into(), ..request }
        .read(&format!("task = 'ner'\ndata = 'ner'\n{text}"), &sessions())
}

fn grid(plan: &Plan) -> Vec<String> {
    (0..plan.trials).map(|index| describe(&plan.space.grid_point(index))).collect()
}

#[test]
fn a_grid_has_every_point_for_every_model() {
    let text = "models = ['a/x', 'b/x', 'b/y']\n[search]\nweight_decay = [0, 1e-3]\nbatch = [8, 16]";
    let plan = read(text, SweepRequest::default()).unwrap();
    let points = ["8 weight-decay=0", "8 weight-decay=1e-3", "16 weight-decay=0", "16 weight-decay=1e-3"];
    assert_eq!(grid(&plan), points.map(|point| format!("batch={point}")));
    assert_eq!([0, 1, 2].map(|contender| plan.name(contender, "")), ["a/x", "b/x", "y"]);
    assert_eq!((plan.runs(), &plan.data[..]), (27, &["/lab/ner".into()][..]));
    assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(&plan).unwrap()).unwrap(), plan);
}

#[test]
fn a_flag_fixes_what_the_file_searches() {
    let settings = Overrides { steps: Some(3), ..Overrides::default() };
    let request = SweepRequest { settings, models: vec!["m".into()], ..SweepRequest::default() };
    let plan = read("models = ['a', 'b']\n[search]\nepochs = [1, 2]\nlr = [1, 2]", request).unwrap();
    assert_eq!(grid(&plan), ["lr=1", "lr=2"]);
    assert_eq!((describe(&plan.settings), plan.name(0, ""), plan.runs()), ("steps=3".into(), "m".into(), 7));
}

#[test]
fn settings_that_go_together_are_one_contender() {
    let text = "[compare]\nseed = [1, 9]\n[[each]]\nmethod = 'svm'\ncost = 2\n[[each]]\nmodel = 'a/x'\nlr = 1\n\
        [[each]]\nmodel = 'a/x'\nlr = 2";
    let plan = read(text, SweepRequest::default()).unwrap();
    assert_eq!([0, 2, 5].map(|contender| plan.name(contender, "")), ["svm seed=1", "x lr=1 seed=1", "x lr=2 seed=9"]);
    assert_eq!((describe(&plan.contenders[1]), plan.runs()), ("cost=2 method=svm seed=9".into(), 30));
}

#[test]
fn a_flag_goes_to_the_methods_that_use_it() {
    let settings = Overrides { epochs: Some(2.0), ..Overrides::default() };
    let (data, models) = (vec!["data".into()], vec!["a".into(), "b".into()]);
    let plan =
        SweepRequest { file: "methods".into(), data, models, settings, ..SweepRequest::default() }.plan(&sessions());
    let plan = plan.unwrap();
    let lengths = [1, 2].map(|contender| plan.rough_job(contender, &Assignment::new()).unwrap());
    assert_eq!(lengths.map(|it| (it.settings.steps, it.settings.epochs)), [(Some(60), None), (None, Some(2.0))]);
    assert_eq!([0, 5, 6].map(|contender| plan.name(contender, "")), ["svm", "encoder a", "encoder b"]);
}

#[test]
fn the_presets_hold_the_papers_search_spaces() {
    let sizes = PRESETS.map(|(name, _)| {
        let plan =
            SweepRequest { file: name.into(), data: vec!["data".into()], ..SweepRequest::default() }.plan(&sessions());
        let plan = plan.unwrap();
        plan.rough_job(0, &plan.space.grid_point(0)).unwrap();
        (plan.contenders.len(), plan.trials, plan.seeds)
    });
    let (papers, results) = sizes.split_at(6);
    assert_eq!(papers, [(3, 120, 5), (9, 120, 5), (12, 4, 5), (3, 32, 5), (3, 12, 5), (9, 20, 5)]);
    assert_eq!(results, [(6, 0, 1), (1, 0, 5), (1, 0, 1), (1, 0, 5)]);
}

#[test]
fn mistakes_are_named() {
    let many = format!("{:?}", Vec::from_iter(1..=101));
    for (text, words) in [
        ("lr = [1, 2]", "unknown field `lr`"),
        ("[search]\nlearning = [1]", "`learning` is not a setting; the nearest is"),
        ("[search]\nlr = 1", "belongs under [settings]"),
        ("[search]\nlr = []", "`lr` under [search]: its list is empty"),
        ("[search]\nlr = [1, 1.0]", "lists 1 twice"),
        ("[search]\nbatch = [8, 0.5]", "`batch` under [search]: invalid type"),
        ("[search]\nseed = [1, 2]", "can't choose `seed`"),
        ("[search]\nrename = ['A=B', 'A=C']", "can't choose `rename`"),
        ("[search]\ndata = ['a', 'b']", "`data` is not a setting"),
        ("[search]\nseq_len = [8]\nseq-len = [9]", "given twice"),
        ("[search]\nlr = { from = 1, to = 2 }", "a range is for sampler"),
        ("[search]\nlr = { from = 2, to = 1 }", "must rise"),
        ("[search]\nlr = { from = 0, to = 1, log = true }", "above 0"),
        ("[search]\nlr = { min = 0, max = 1 }", "a range such as"),
        ("[search]\ndevice = { from = 'cpu', to = 'cuda' }", "no number"),
        ("[settings]\nlr = [1, 2]", "move it under [search]"),
        ("[settings]\nlr = 1\n[search]\nlr = [2]", "two places"),
        ("[compare]\nlr = { from = 1, to = 2 }", "not ranges"),
        ("[search]\nlr = [1]\n[[each]]\nlr = 2", "two places"),
        ("sampler = 'tpe'\n[search]\nlr = [1]", "needs a number of trials"),
        ("trials = 3\n[search]\nlr = [1]", "a grid tries every point"),
        ("[search]\nlevel = ['volume', 'subject']", "can't choose `level`"),
        ("[search]\nvocab-size = [300, 900]", "can't choose `vocab-size`"),
        ("seeds = 0", "at least once"),
        ("models = []", "`models`: its list is empty"),
        ("test = 'nowhere'", "/lab/nowhere, which does not exist"),
        (&format!("[search]\nbatch = {many}\nsteps = {many}"), "it makes 10206 runs"),
    ] {
        let message = format!("{:#}", read(text, SweepRequest::default()).unwrap_err());
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn damaged_test_data_is_found_before_training() {
    let data = tempfile::tempdir().unwrap();
    let check = |test: &[u8]| {
        std::fs::write(data.path().join("train.conll"), "Αθήνα B-GPE\n\nΠάτρα B-GPE\n").unwrap();
        std::fs::write(data.path().join("test.conll"), test).unwrap();
        read("", SweepRequest { data: vec![data.path().into()], ..SweepRequest::default() }).unwrap().check(&sessions())
    };
    check("Βόλος B-GPE\n".as_bytes()).unwrap();
    assert!(format!("{:#}", check(b"\xC2\xFC\xEB\xEF\xF2 B-GPE\n").unwrap_err()).contains("test.conll"));
}
