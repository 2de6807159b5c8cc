"""The JavaScript, CSS and HTML that the report and the dashboard share."""
