"""The offline job that trains a new model and publishes it if it is no worse."""
