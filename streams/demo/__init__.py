"""The whole pipeline in one command: the embedded broker, a worker, a source of tweets and the dashboard."""
