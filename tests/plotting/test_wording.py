"""`wording` replaces whole labels and whole sentences, and lists them all."""

import pytest
import yaml

from knnexp.basics.files import write_json
from knnexp.plotting.phrases import Rewording, wording_form

GERMAN = {"Lines": "Linien", "exact": "exakt", "error": "Fehler", "Limit": "Grenzwert"}


def test_a_word_is_never_replaced_inside_a_label_or_a_sentence():
    reword = Rewording(GERMAN)
    caption = "Lines are exact. (b) Limit, at any noise."
    assert reword.caption(caption) == caption
    for label in ("Test error", "Lines: exact", "Limit, at any noise"):
        assert reword(label) == label
    assert not reword.entries.keys() & GERMAN.keys()


def test_a_label_that_joins_labels_takes_their_entries():
    reword = Rewording(GERMAN | {"plain": r"Uniform \1"})
    assert reword("plain, K = 5") == r"Uniform \1, K = 5"
    assert reword("Limit, n → ∞") == "Grenzwert, n → ∞"


def test_sentences_are_replaced_one_by_one_and_keep_their_panels_letters():
    reword = Rewording({"Lines are exact.": "Linien sind exakt.", "The cube.": "Der Würfel."})
    translated = reword.caption("(a) The cube. Bars are wide. (b, c) Lines are exact.")
    assert translated == "(a) Der Würfel. Bars are wide. (b, c) Linien sind exakt."


@pytest.mark.parametrize("number", ["8", "1,000", "−0.25", "10⁸⁰", "7.9 × 10⁻⁶⁹"])
def test_an_entry_holds_for_any_numbers(number):
    reword = Rewording({"1-NN errs {1} at d = {2}, with 95%.": "Bei d = {2} irrt 1-NN {1}."})
    translated = reword.caption(f"1-NN errs {number} at d = 3, with 95%.")
    assert translated == f"Bei d = 3 irrt 1-NN {number}."


def test_an_entry_with_the_numbers_written_out_comes_first():
    reword = Rewording({"K = {1}": "k = {1}", "K = 1": "1-NN"})
    assert [reword("K = 1"), reword("K = 3")] == ["1-NN", "k = 3"]


def test_the_form_reads_back_whatever_the_labels_are(tmp_path):
    entries = {text: text for text in ("no", 'a: "b" # c', "η → ∞", "long " * 300, "a\nb")}
    files = [tmp_path / "figure" / f"{name}.json" for name in "ab"]
    for file in files:
        write_json(file, entries)
    form = wording_form(map(str, files))
    assert yaml.safe_load(form) == {"wording": entries} and form.count('"no":') == 1
