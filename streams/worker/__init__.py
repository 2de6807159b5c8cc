"""The Faust worker: raw tweets in, labelled tweets and metrics out."""
