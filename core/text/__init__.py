"""From text to tokens, in compiled batches."""
