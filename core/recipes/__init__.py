"""What a recipe is, and the recipes `default` and `skipgram`."""
