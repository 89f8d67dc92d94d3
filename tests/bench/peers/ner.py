"""Fine-tuning a tagger in Transformers, on shuffled batches that are padded. Only real tokens count."""

import random

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import conll
from peers import Options
from peers.steps import WARM_UP, train

# B and I for eight types, and O. Which tag a token has does not change the work.
TAGS = 17


def measure(options: Options) -> dict[str, float]:
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForTokenClassification.from_pretrained(options.model, num_labels=TAGS, dtype=torch.float32)
    sentences = [sentence.words for sentence in conll.read(options.data)]
    sentences = random.Random(0).sample(sentences, options.batch * (WARM_UP + options.steps))

    def batch(first: int) -> list[torch.Tensor]:
        words = sentences[first : first + options.batch]
        encoded = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
        return [encoded.input_ids, encoded.attention_mask]

    def loss(ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return model(ids, mask, labels=(ids % TAGS).masked_fill(mask == 0, -100)).loss

    batches = [batch(first) for first in range(0, len(sentences), options.batch)]
    tokens = sum(int(mask.sum()) for _, mask in batches[WARM_UP:])
    return {"tokens_per_second": tokens / sum(train(options, model, loss, batches))}
