"""Prints scikit-learn's vector for the case in src/model/bag/ngrams.rs, prepared as for the Greek Legal Code paper."""

import re
import unicodedata

from sklearn.feature_extraction.text import TfidfVectorizer

# Cut into tokens already, as the authors' data is.
TEXTS = [
    "15.Λ.β.4 Ο φόρος της γης , φόρος 30 % και ΦΟΡΟΣ ( άρθρο 5α )",
    "27.Λ.β.1 φόρος γης στα νησιά VAT",
    "Τέλη κατά το άρθρο 7α και φόρος πλοίων",
]
STOP_WORDS = ["Ο", "ΤΟ", "ΤΗΣ", "ΣΤΑ", "ΚΑΙ", "ΚΑΤΑ"]


def tokens(text: str) -> list[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.upper()))
    return re.findall(r"\S*[Α-Ω]\S*", re.sub("[0-9]", "d", bare))


def main() -> None:
    vectorizer = TfidfVectorizer(
        tokenizer=tokens, token_pattern=None, lowercase=False, stop_words=STOP_WORDS, ngram_range=(1, 3), min_df=2
    )
    first = vectorizer.fit_transform(TEXTS).toarray()[0]
    cells = zip(vectorizer.get_feature_names_out(), first, strict=True)
    print(",".join(f"{ngram}={value:.4f}" for ngram, value in cells if value))


if __name__ == "__main__":
    main()
