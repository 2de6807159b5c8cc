"""SteM: 43 lexicon features under three Naive Bayes classifiers, trained by active learning."""
