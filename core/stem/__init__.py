"""Recipe `stem`: the whole SteM paper, with its experiments. docs/reference/stem.md has the results.

Section 2, preprocessing, is run by `pipeline.py`: `splitting.py`, `spelling.py`, `hashtags.py` and `cpd.py`,
with the word lists and the tagger in `lexicons/stem/`.
Section 3, the features, is `table3.py`, `extraction.py`, `polarity.py` and `alchemy.py`.
Section 4 is `selection.py`, 5 is `subspaces.py`, 6 is `active.py`, and 7 is `reproduce.py`.
"""
