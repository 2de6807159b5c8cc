"""How the worker is doing: its lag, its reports, its health checks and its watchdog."""
