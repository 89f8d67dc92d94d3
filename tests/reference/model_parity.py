"""Checks that nomolab and Transformers give the same ids and predictions for masked LMs, on raw Greek text.

    python tests/reference/model_parity.py target/release/nomolab MODEL...

A MODEL is a folder, such as a run's model/, or a Hub id, such as FacebookAI/xlm-roberta-base.
`fill --top` with the whole vocabulary gives every probability, and so the logits up to a constant.
"""

import json
import subprocess
import sys
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

PROMPTS = [
    "Με απόφαση του {} Οικονομικών ρυθμίζεται κάθε αναγκαία λεπτομέρεια.",
    "Κωδικοποίηση της {} για την Κυβέρνηση και τα κυβερνητικά όργανα (ΦΕΚ Α΄ 98), «περί» προϋπολογισμού.",
    "{} ισχύς του παρόντος αρχίζει από τη δημοσίευσή του στην ΕΦΗΜΕΡΙΔΑ της Κυβερνήσεως, κατά τον ν. 4622/2019.",
]
# For a model that reads that far: some thousands of tokens, with the mask in the middle.
ARTICLES = " ".join(f"Article {n} of Law {7 * n}/2019 is repealed." for n in range(90))
LONG_PROMPT = f"{ARTICLES} The {{}} shall enter into force today. {ARTICLES}"
TOLERANCE = 1e-4


def check(binary: str, name: str) -> None:
    def nomolab(*words: str) -> dict[str, Any]:
        return json.loads(subprocess.run([binary, *words, "--model", name, "--json"], capture_output=True).stdout)

    tokenizer = AutoTokenizer.from_pretrained(name)
    model, loading = AutoModelForMaskedLM.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["mismatched_keys"], loading
    worst = 0.0
    for prompt in PROMPTS + [LONG_PROMPT] * (len(tokenizer(LONG_PROMPT).input_ids) < tokenizer.model_max_length):
        text = prompt.format("νόμου")
        ids = [token["id"] for token in nomolab("tokenize", text)["tokens"]]
        assert ids == tokenizer(text, add_special_tokens=False).input_ids, text

        encoded = tokenizer(prompt.format(tokenizer.mask_token), return_tensors="pt")
        with torch.inference_mode():
            expected = model.eval()(**encoded).logits[encoded.input_ids == tokenizer.mask_token_id][0].log_softmax(0)
        filled = nomolab("fill", prompt.format("<mask>"), "--top", str(len(expected)), "--precision", "f32")
        candidates = filled["masks"][0]["candidates"]
        ranked = [candidate["id"] for candidate in candidates]
        assert ranked[:5] == expected.topk(5).indices.tolist(), prompt
        # Past that, a probability no longer fits 32 bits.
        found = torch.tensor([candidate["score"] for candidate in candidates if candidate["score"] > 1e-35]).log()
        expected = expected[ranked[: len(found)]]
        worst = max(worst, float((found - expected).norm() / (expected - expected.mean()).norm()))
    assert worst < TOLERANCE, worst
    print(f"{name}: same ids and top 5; logits differ by {worst:.1e} of their norm, on up to {len(ids)} tokens")


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        check(sys.argv[1], model_name)
