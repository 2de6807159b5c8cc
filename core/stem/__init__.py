"""Recipe `stem`: the whole SteM paper, from preprocessing to its experiments. docs/stem.md is the map."""
