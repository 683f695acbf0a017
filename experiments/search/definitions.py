"""Sentence embeddings of WordNet's definitions (Miller, 1995), in random order.

It needs `torch` and `transformers`, and downloads the model on first use.
Debian's `wordnet-base` has the text.
"""

import argparse
from pathlib import Path

import numpy as np

_BATCH = 128


def definitions(folder: Path) -> list[str]:
    """Each distinct definition, without its examples."""
    lines = [
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (folder / f"data.{part}").read_text(encoding="utf-8").splitlines()
    ]
    distinct = sorted({line.partition("|")[2].split('; "')[0].strip() for line in lines if line[0] != " "})
    return [distinct[each] for each in np.random.default_rng(0).permutation(len(distinct))]


def embed(texts: list[str], name: str) -> np.ndarray:
    """The mean of each text's last hidden states."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    by_length = np.argsort([len(tokens) for tokens in tokenizer(texts)["input_ids"]])
    embeddings = np.empty((len(texts), model.config.hidden_size), np.float32)
    with torch.inference_mode():
        for batch in np.split(by_length, range(_BATCH, len(texts), _BATCH)):
            tokens = tokenizer([texts[each] for each in batch], padding=True, return_tensors="pt")
            mask = tokens["attention_mask"][..., None]
            embeddings[batch] = ((model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()
    return embeddings


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun")
    parser.add_argument("out", type=Path, help="the .npy file to write")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--prefix", default="", help="what the model expects before each text")
    parser.add_argument("--rows", type=int, default=11_000)
    options = parser.parse_args(arguments)
    texts = definitions(options.wordnet)[: options.rows]
    np.save(options.out, embed([options.prefix + text for text in texts], options.model))


if __name__ == "__main__":
    main()
