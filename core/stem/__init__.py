"""Recipe `stem`: the whole SteM paper, with its experiments. docs/reference/stem.md is the map."""
