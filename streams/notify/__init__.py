"""Alerts that reach people: chat, e-mail and webhooks, through Apprise."""
