"""Each worker's half of monitoring: a labelled batch, reduced to what windows are counted from."""
