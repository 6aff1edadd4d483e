"""The metrics of text, held to their fields' libraries."""

import jiwer
import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from emma import Holdout, Policy
from emma.errors import BadInput
from emma.formats.arrays import from_arrays, predictions_from_array
from emma.scoring import evaluate

PIECES = [*"aab  .,-1\t\n\xa0é東京", "cat ", "The ", "dogs ", "&amp;", "<skipped>", "2,5", " ran "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map(lambda each: "".join(each).strip())
ROWS = st.lists(st.tuples(TEXTS, TEXTS.filter(bool), TEXTS), min_size=1, max_size=6)
quick = settings(max_examples=40, derandomize=True, deadline=None)


def estimate(metric, labels, answers, **options):
    spec, read = from_arrays(labels, metric, options=options)
    return evaluate(spec, read, predictions_from_array(answers, spec, len(read)))


def score(*arguments, **options):
    return estimate(*arguments, **options).score


@quick
@given(ROWS, st.sampled_from(["13a", "zh", "char", "intl", "none"]), st.booleans())
def test_bleu_and_chrf_are_sacrebleus(rows, tokenizer, lower):
    answers, *references = map(list, zip(*rows, strict=True))
    labels, case = [row[1:] for row in rows], "lower" if lower else "mixed"
    bleu = sacrebleu.BLEU(lower, True, tokenizer).corpus_score(answers, references).score
    assert score("bleu", labels, answers, tokenizer=tokenizer, case=case) == pytest.approx(bleu)
    chrf = sacrebleu.CHRF(lowercase=lower).corpus_score(answers, references).score
    assert score("chrf", labels, answers, case=case) == pytest.approx(chrf)


@quick
@given(ROWS, st.booleans())
def test_error_rates_are_jiwers_and_rouge_is_rouge_scores(rows, stems):
    answers, first, _ = map(list, zip(*rows, strict=True))
    assert score("wer", first, answers, words="spaces") == pytest.approx(jiwer.wer(first, answers))
    assert score("cer", first, answers) == pytest.approx(jiwer.cer(first, answers))
    scorer = RougeScorer(["rougeL"], use_stemmer=stems)
    rouge = np.mean([scorer.score_multi(row[1:], row[0])["rougeL"].fmeasure for row in rows])
    words = "stemmed" if stems else "ascii"
    found = score("rouge_l", [row[1:] for row in rows], answers, rouge_words=words)
    assert found == pytest.approx(rouge)


@pytest.mark.parametrize(
    ("metric", "label", "answer", "expected"),
    [
        ("exact_match", ["Paris", "the City of Light"], "City of  light!", 1),
        ("exact_match", "A", "a)", 1),
        ("exact_match", "A", "", 0),
        ("exact_match", "A", "the", 0),
        ("token_f1", "A", "", 0),
        ("token_f1", ["red red fox", "owl"], "The red, red red hen", 4 / 7),
        ("token_f1", "北京大学", "北京", 2 / 3),
        ("numeric_match", "65,960", "$65960.00", 1),
        ("numeric_match", "5 + 13\n#### 18", "First 5, and so **18**.", 1),
        ("numeric_match", "-0.5", r"$\boxed{-1/2}$", 1),
        ("numeric_match", 10, "10+John's age", 0),
        ("numeric_match", 3, "-3", 0),
        ("numeric_match", 0, None, 0),
        ("numeric_match", "12345678901234567890", "12345678901234567891", 0),
        ("wer", ["one two three", "one two"], "one two four five", 2 / 2),
        ("wer", "我喜欢北京", "我喜欢南京", 1 / 5),
        ("rouge_l", "Кошка сидит дома", "кошка дома", 0.8),
        ("rouge_l", "बिल्ली घर पर", "बिल्ली पर", 0.8),
        ("rouge_l", "我喜欢北京", "我喜欢南京", 0.8),
    ],
)
def test_one_answer_scores_what_it_does_by_hand(metric, label, answer, expected):
    assert score(metric, [label], [answer]) == pytest.approx(expected)


def test_options_make_a_match_stricter():
    assert score("exact_match", ["Paris"], ["paris"], normalise="none") == 0
    assert score("numeric_match", ["18", "18"], ["It is 18", "18."], number="only") == 0.5


def test_a_label_that_is_no_number_is_refused():
    with pytest.raises(BadInput, match="Give a number"):
        score("numeric_match", ["18", "eighteen or 19"], ["18", "19"])


@pytest.mark.parametrize(
    ("reference", "tokenizer"),
    [
        ("今天的天气很好，我们去公园。", "zh"),
        ("今日はとても良い天気です。", "char"),
        ("今天 的 天气 很 好 我们 去 公园", "13a"),
        ("Сегодня очень хорошая погода.", "13a"),
    ],
)
def test_bleus_tokeniser_follows_the_references_and_is_sealed(reference, tokenizer):
    assert from_arrays([reference], "bleu")[0].tasks[0].option("tokenizer") == tokenizer


def test_each_secondary_metric_settles_its_own_option():
    [task] = from_arrays(["今天的天气很好"], "bleu", also=["wer", "rouge_l"])[0].tasks
    assert list(map(task.option, ["words", "rouge_words"])) == ["characters", "unicode"]


def sentences(seed, rows=600, wrong=0.3):
    truth = np.random.default_rng(0).integers(50, size=(rows, 8))
    truth[np.random.default_rng(seed).random(truth.shape) < wrong] += 1
    return [" ".join(map(str, row)) for row in truth]


@pytest.mark.parametrize("metric", ["bleu", "chrf", "wer", "rouge_l"])
def test_the_standard_error_is_the_jackknifes(metric):
    labels, answers = sentences(0, 40, wrong=0), sentences(1, 40)
    without = [
        score(metric, labels[:n] + labels[n + 1 :], answers[:n] + answers[n + 1 :])
        for n in range(40)
    ]
    error = estimate(metric, labels, answers).standard_error
    assert error == pytest.approx(np.std(without) * 39**0.5, rel=0.05)


def test_samples_are_averaged_within_their_row():
    labels, first, second = sentences(0, wrong=0), sentences(1), sentences(2)
    both = estimate("bleu", labels, list(zip(first, second, strict=True)))
    assert both.score == pytest.approx(sacrebleu.corpus_bleu(first + second, [labels * 2]).score)
    assert both.units == 600
    assert estimate("bleu", labels, [[each] * 9 for each in first]).interval == pytest.approx(
        estimate("bleu", labels, first).interval
    )


@pytest.mark.parametrize(
    ("metric", "disguise"),
    [
        ("exact_match", "The {}!".format),
        ("exact_match", lambda text: [text, f"a {text}"]),
        ("token_f1", lambda text: " ".join(text.split()[::-1])),
        ("numeric_match", "So it is {}.00".format),
        ("bleu", lambda text: text.replace(" ", " <skipped> ")),
        ("chrf", lambda text: text.replace(" ", "")),
        ("rouge_l", lambda text: text.replace(" ", ", ")),
        ("wer", lambda text: text.replace(" ", "  ")),
        ("cer", "{} ".format),
    ],
)
def test_a_one_row_probe_is_refused_whatever_else_the_metric_ignores(metric, disguise):
    labels, answers = sentences(0, wrong=0), sentences(1)
    if metric == "numeric_match":
        labels = [text.split()[-1] for text in labels]
    holdout = Holdout(labels, metric, Policy(per_day=None), seed=0)
    assert holdout.submit(answers).score is not None
    assert "single row" in holdout.submit(list(map(disguise, ["777", *answers[1:]]))).detail
    assert "constant but for 1 row" in holdout.submit(["7", *[""] * 599]).detail
    assert holdout.submit(sentences(2)).score is not None
