"""The thesis's recipe in Python's `tokenizers`: trained on a folder of text files, which it then encodes."""

import time

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from peers import Options

BATCH = 256


def measure(options: Options) -> dict[str, float]:
    texts = [path.read_text() for path in sorted(options.data.iterdir())]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    bpe = Tokenizer(models.BPE())
    bpe.normalizer = normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents()])
    bpe.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Punctuation(), pre_tokenizers.ByteLevel()])
    started = time.perf_counter()
    bpe.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=50264, min_frequency=2, show_progress=False))
    trained = time.perf_counter()
    for first in range(0, len(texts), BATCH):
        bpe.encode_batch_fast(texts[first : first + BATCH])
    return {
        "train_mb_per_second": megabytes / (trained - started),
        "encode_mb_per_second": megabytes / (time.perf_counter() - trained),
    }
